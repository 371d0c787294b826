"""What stacks and drafts share: files, forms, versions, and the Python that is made from them.

A stack's model, its catalogue of layers and its source are here too, because an agent node of a
draft holds a stack. The app may import `files`, `presets`, `python` and `views`.
"""
