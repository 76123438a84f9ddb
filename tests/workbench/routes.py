"""Every address of the application, found from its own map."""

from itertools import product

from werkzeug.routing import AnyConverter, IntegerConverter


def every_route(client, **known):
    """Each method and path. A part of a path has each of its choices, or those `known` for it."""
    for rule in client.application.url_map.iter_rules():
        choices = {}
        for name, converter in rule._converters.items():
            if isinstance(converter, AnyConverter):
                choices[name] = sorted(converter.items)
            elif isinstance(converter, IntegerConverter):
                choices[name] = [0, 1]
            else:
                choices[name] = known.get(name, ["base.css" if name == "filename" else "1"])
        for values in product(*choices.values()):
            _, path = rule.build(dict(zip(choices, values, strict=True)))
            yield from ((method, path) for method in sorted(rule.methods))
