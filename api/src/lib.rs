//! Toolsmith's HTTP interfaces: thin adapters over the domain.
