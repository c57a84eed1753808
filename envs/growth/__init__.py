"""The process given nothing: nodes arrive one by one, and a network picks each one's partners.

The node that is arriving is the newcomer. Start at `process`; `arrivals` has the compiled loop.
"""
