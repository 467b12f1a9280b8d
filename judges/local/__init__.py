"""A judge of obligations that `twingym train` has made: its shortened input, and its decision by probability."""
