"""Stand-ins for the data that a program lacks, and the search for those that fit."""
