"""The second stage of `auto` for nodes: trees and propagation, blended with the kernel model."""
