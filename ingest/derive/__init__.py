"""Raw records to the derived tables, a batch of traces at a time.

SQL does what scales with the number of calls. Python does what scales with the number of nodes.
"""
