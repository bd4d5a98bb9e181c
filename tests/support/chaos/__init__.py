"""Faults for a real control plane, and the referee that judges what tenon does under them."""
