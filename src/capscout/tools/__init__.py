"""Works with a program's own tools: `Toolbox` holds them, selects a few for a model and runs them.

`selection` chooses the tools for a turn, `adapters` plugs that into agent frameworks, and `calls`
builds and runs a single call.
"""
