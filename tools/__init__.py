"""Tools for developing, testing and demonstrating tenon."""
