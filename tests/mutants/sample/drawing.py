"""Draws a seeded sample from the mutants that Cosmic Ray can make in the engine's contract-bearing modules."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

from feynman_harness import documents
from tests.mutants.catalogue import ENGINE

SUITES = documents.load(dict[str, str], Path(__file__).with_name("modules.yaml"))

# Of the eleven replacements for `+`, only `-` is a slip that anyone makes. The rest raise a TypeError, and would
# fill the sample with easy kills. So would a removed decorator, and `is` in place of `==`.
OPERATORS = re.compile(
    r"""core/(
        ReplaceBinaryOperator_(Add_Sub|Sub_Add|Mul_Div|Div_Mul|Pow_Mul|Mod_FloorDiv|BitAnd_BitOr)
      | ReplaceComparisonOperator_((Eq|NotEq|Lt|LtE|Gt|GtE)_(Eq|NotEq|Lt|LtE|Gt|GtE)|Is_IsNot|IsNot_Is)
      | ReplaceUnaryOperator_Delete_(Not|USub)
      | AddNot | Replace(TrueWithFalse|FalseWithTrue|AndWithOr|OrWithAnd|BreakWithContinue|ContinueWithBreak)
      | ExceptionReplacer | NumberReplacer | ZeroIterationForLoop
    )""",
    re.VERBOSE,
)
# No contract speaks of these statements: logs, metrics, and options for dataclasses or the OpenAPI page.
NO_BEHAVIOUR = re.compile(r"log\.|[A-Z_]+\.labels\(|@dataclass|if TYPE_CHECKING|.*\bdocumented\(")


@dataclass(frozen=True)
class Drawn:
    id: str
    """Made from the text of the line, so that an edit elsewhere in the engine keeps it."""
    file: str
    line: int
    operator: str
    occurrence: int

    def source(self):
        original = (ENGINE / self.file).read_text(encoding="utf-8")
        mutated = mutate_code(original, plugins.get_operator(self.operator)(), self.occurrence)
        # Undefined, this name would make a NameError of every exception, and not just of those that were caught.
        return mutated.replace("CosmicRayTestingException", "FloatingPointError")


def draw(seed):
    """One mutant for each place that can be mutated, in a random order. Any start of the list is a fair sample.

    The order is that of hashes, not of a shuffle, so that a change to the engine leaves most of a sample as it was.
    """
    places = {}
    for file in SUITES:
        for place, mutant in _mutants_in(file):
            places.setdefault(place, []).append(mutant)
    return [
        min(places[place], key=lambda mutant: _digest(seed, mutant.id))
        for place in sorted(places, key=lambda place: _digest(seed, place))
    ]


def _mutants_in(file):
    source = (ENGINE / file).read_text(encoding="utf-8")
    lines, nodes = source.splitlines(), list(ast_nodes(get_ast(source)))
    for name in filter(OPERATORS.fullmatch, plugins.operator_names()):
        operator, variants = plugins.get_operator(name)(), Counter()
        starts = (start for node in nodes for start, _ in operator.mutation_positions(node))
        for occurrence, (line, column) in enumerate(starts):
            text = lines[line - 1]
            if not NO_BEHAVIOUR.match(text.strip()):
                place = (file, text, lines[:line].count(text), column)
                variants[place] += 1
                yield place, Drawn(_digest(place, name, variants[place])[:8], file, line, name, occurrence)


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()
