"""Settings of the graph jobs."""

from taxolake.settings.section import Section


class GraphSettings(Section):
    pass
