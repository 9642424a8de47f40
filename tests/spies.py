"""Seeing which way our own code went, where the result alone does not tell."""


def results_of(monkeypatch, module, name):
    """A list that gains what the function returns, each time that it is called on the driver."""
    function, results = getattr(module, name), []

    def spy(*arguments, **options):
        results.append(result := function(*arguments, **options))
        return result

    monkeypatch.setattr(module, name, spy)
    return results
