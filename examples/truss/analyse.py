"""Stands in for a finite-element program: reads a plane truss, and writes result.json."""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path

cards = defaultdict(list)
for line in Path(sys.argv[1]).read_text().splitlines():
    if words := line.partition("#")[0].split():
        cards[words[0]].append(words[1:])
modulus, density = map(float, cards["material"][0])
allowed_stress, allowed_deflection = map(float, cards["limits"][0])
places = {name: (float(x), float(y)) for name, x, y in cards["node"]}
free = [(name, axis) for name in places if [name] not in cards["fix"] for axis in (0, 1)]

# A bar is its volume, and its strain for a unit displacement of each free coordinate.
bars = []
for start, end, area in cards["bar"]:
    length = math.dist(places[start], places[end])
    span = [b - a for a, b in zip(places[start], places[end], strict=True)]
    strain = [((name == end) - (name == start)) * span[axis] / length**2 for name, axis in free]
    bars.append((float(area) * length, strain))

# The stiffness matrix, with the loads as its last column, is solved by elimination.
indices, rows = range(len(free)), []
for i, (name, axis) in enumerate(free):
    load = sum(float(force[axis]) for node, *force in cards["load"] if node == name)
    rows.append([*(modulus * sum(v * s[i] * s[j] for v, s in bars) for j in indices), load])
for i in indices:
    pivot = [entry / rows[i][i] for entry in rows[i]]
    rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
    rows[i] = pivot
moves = [row[-1] for row in rows]

stresses = [abs(modulus * sum(strain[i] * moves[i] for i in indices)) for _, strain in bars]
deflection = max(map(abs, moves))
usages = [*(stress / allowed_stress for stress in stresses), deflection / allowed_deflection]
result = {
    "fun": density * sum(volume for volume, _ in bars),
    "constraints": [usage - 1 for usage in usages],
    "info": {"stress": max(stresses), "deflection": deflection},
}
Path("result.json").write_text(json.dumps(result, indent=2))
