"""Settings of the papers' methods and of the feature tables."""

from taxolake.settings.section import Section


class PaperSettings(Section):
    """Each field here is a top-level section of the settings."""
