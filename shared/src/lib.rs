//! Toolsmith's domain: each noun with its types, rules and SQL.
