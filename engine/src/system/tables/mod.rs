//! The declarations of the system tables, with PostgreSQL 18's OIDs and columns.

mod absent;
mod access;
mod annotations;
mod buffers;
mod built_ins;
mod callables;
mod cluster;
mod configuration;
mod connection;
mod constraints;
mod dependencies;
mod large_objects;
mod lineage;
mod linguistics;
mod locks;
mod monitoring;
mod progress;
mod relations;
mod statistics;
mod time_zones;
mod triggers;
mod types;
mod usage;

pub(super) use built_ins::collation_of;
pub(super) use dependencies::entry;

use super::SystemTable;

const GROUPS: &[&[SystemTable]] = &[
    relations::TABLES,
    constraints::TABLES,
    dependencies::TABLES,
    large_objects::TABLES,
    lineage::TABLES,
    access::TABLES,
    annotations::TABLES,
    types::TABLES,
    built_ins::TABLES,
    callables::TABLES,
    buffers::TABLES,
    cluster::TABLES,
    configuration::TABLES,
    connection::TABLES,
    linguistics::TABLES,
    locks::TABLES,
    triggers::TABLES,
    monitoring::TABLES,
    progress::TABLES,
    usage::TABLES,
    statistics::TABLES,
    time_zones::TABLES,
    absent::TABLES,
];

pub(super) fn all() -> impl Iterator<Item = &'static SystemTable> {
    GROUPS.iter().copied().flatten()
}
