//! Buffer pool, log, transactions, heap and B-tree.
