"""All mutable state of growth: row stores, caches and scheduling. Private."""
