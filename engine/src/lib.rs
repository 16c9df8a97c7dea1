//! Connections' state, settings, DDL, COPY and the system catalog.
