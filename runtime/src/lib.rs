//! Workers, fibers, cancellation, files and memory budgets.
