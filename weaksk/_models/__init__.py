"""Kernel maps, ridge, trees and the graph: numbers in, numbers out, no labels."""
