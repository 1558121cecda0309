"""The one model of a problem: its parts, its quantities, its reader and its JSON form."""
