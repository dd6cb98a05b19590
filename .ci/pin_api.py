"""Prints Rust that uses every documented item of a release, at each of its paths and with its signature.

Run it in the workspace when a release is made:

    RUSTC_BOOTSTRAP=1 RUSTDOCFLAGS='-Zunstable-options --output-format json' cargo doc --workspace --no-deps
    python .ci/pin_api.py target/doc/foldmark*.json > fixtures/api-VERSION/api.rs
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Json = Any
PREAMBLE = """// Written by .ci/pin_api.py. Do not edit: if this stops compiling, a released program has too.
macro_rules! has { ($t:ty: $($bound:tt)*) => { const _: () = { const fn f<T: ?Sized + $($bound)*>() {} f::<$t>() }; } }
macro_rules! pin { ($($item:item)*) => { const _: () = { $($item)* }; } }"""
UNSTABLE_OR_INCIDENTAL = {"Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"}
FOREIGN = {"serde_core": "serde", "RawValue": "serde_json::value::RawValue"}


def tagged(value: Json) -> tuple[str, Json]:
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def enclosed(opening: str, parts: Iterable[str], closing: str = "") -> str:
    text = ", ".join(parts)
    return text and opening + text + closing


class Crate:
    """One crate's rustdoc JSON, and the Rust for what is in it."""

    def __init__(self, document: Json) -> None:
        self.index, self.paths = document["index"], document["paths"]
        self.root = self.index[str(document["root"])]

    def key(self, number: int) -> tuple[str, ...]:
        """What an item is called in every crate's JSON."""
        entry = self.paths.get(str(number))
        return (entry["kind"], *entry["path"]) if entry else ()

    def items(self, numbers: Iterable[int | None]) -> list[Json]:
        return [self.index[str(number)] for number in numbers if str(number) in self.index]

    def exports(self, module: Json, prefix: str) -> Iterator[tuple[str, "Crate", Json]]:
        for item in self.items(module["inner"]["module"]["items"]):
            crate, name = self, item["name"]
            if use := item["inner"].get("use"):
                assert not use["is_glob"], f"{prefix} has a glob, which is not followed"
                if self.key(use["id"]) not in DOCUMENTED:
                    continue
                (crate, item), name = DOCUMENTED[self.key(use["id"])], use["name"]
            yield f"{prefix}::{name}", crate, item
            if "module" in item["inner"]:
                yield from crate.exports(item, f"{prefix}::{name}")

    def path(self, path: Json) -> str:
        _, *parts = key = self.key(path["id"])
        if parts[0].startswith("foldmark"):
            # A hidden type is free to change.
            name = PUBLIC.get(key, "impl Sized")
        elif parts[0] in ("core", "alloc", "std"):
            name = f"std::{parts[1]}::{parts[-1]}"
        else:
            name = FOREIGN.get(parts[-1], f"{FOREIGN.get(parts[0], parts[0])}::{parts[-1]}")
        kind, args = tagged(path["args"] or "none")
        if kind == "parenthesized":
            return f"{name}({', '.join(map(self.type, args['inputs']))}) -> {self.type(args['output'])}"
        if kind == "angle_bracketed":
            bound = [f"{c['name']} = {self.type(c['binding']['equality']['type'])}" for c in args["constraints"]]
            name += enclosed("<", [a.get("lifetime") or self.type(a["type"]) for a in args["args"]] + bound, ">")
        return name

    def bound(self, bound: Json) -> str:
        kind, of = tagged(bound)
        if kind == "trait_bound":
            return ("?" if of["modifier"] == "maybe" else "") + self.path(of["trait"])
        return str(of) if kind == "outlives" else f"use<{', '.join(tagged(arg)[1] for arg in of)}>"

    def bounds(self, bounds: Json) -> str:
        return " + ".join(map(self.bound, bounds))

    def type(self, type: Json) -> str:
        match tagged(type or {"tuple": []}):
            case "resolved_path", path:
                return self.path(path)
            case "generic" | "primitive", name:
                return str(name)
            case "tuple", types:
                return "(" + "".join(f"{self.type(part)}," for part in types) + ")"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "borrowed_ref", to:
                lifetime = to["lifetime"] or "'_"
                return f"&{lifetime}{' mut' * to['is_mutable']} {self.type(to['type'])}"
            case "impl_trait", bounds:
                return f"(impl {self.bounds(bounds)})"
            case "dyn_trait", dyn:
                bounds = [self.path(bound["trait"]) for bound in dyn["traits"]] + [dyn["lifetime"]]
                return f"(dyn {' + '.join(filter(None, bounds))})"
        raise NotImplementedError(type)

    def generics(self, generics: Json) -> tuple[list[str], list[str]]:
        """The parameters, and what is required of them."""
        names, clauses = [], []
        for parameter in generics["params"]:
            kind, of = tagged(parameter["kind"])
            if kind == "lifetime" or not of["is_synthetic"]:
                names.append(parameter["name"])
                clauses += [f"{parameter['name']}: {self.bound(bound)}" for bound in of.get("bounds", [])]
        for _, clause in map(tagged, generics["where_predicates"]):
            clauses.append(f"{self.type(clause['type'])}: {self.bounds(clause['bounds'])}")
        return names, clauses

    def call(self, function: Json, path: str, owner: str = "", outer: tuple[list[str], list[str]] = ([], [])) -> str:
        """A function with the same signature, which calls it."""
        names, clauses = (a + b for a, b in zip(outer, self.generics(function["generics"]), strict=True))
        inputs, output = function["sig"]["inputs"], self.type(function["sig"]["output"])
        types = [self.type(type) for _, type in inputs]
        if inputs and inputs[0][0] == "self" and "'_" in types[0]:
            names, types[0], output = ["'s", *names], types[0].replace("'_", "'s"), output.replace("'_", "'s")
        is_async, arguments = function["header"]["is_async"], [f"a{n}" for n in range(len(types))]
        text = "const " * function["header"]["is_const"] + "async " * is_async
        text += f"fn f{enclosed('<', sorted(names), '>')}({', '.join(map('{}: {}'.format, arguments, types))})"
        text += f" -> {output}{enclosed(' where ', clauses)} {{ {path}({', '.join(arguments)}){'.await' * is_async} }}"
        return re.sub(r"\bSelf\b", owner, text)

    def required(self, item: Json) -> str:
        """A trait's method, as its implementer writes it."""
        function = item["inner"]["function"]
        names, clauses = self.generics(function["generics"])
        inputs = ", ".join(f"{name}: {self.type(type)}" for name, type in function["sig"]["inputs"])
        output = self.type(function["sig"]["output"])
        body = "async { loop {} }" if "Future" in output else "loop {}"
        head = "async " * function["header"]["is_async"] + f"fn {item['name']}{enclosed('<', names, '>')}"
        return f"{head}({inputs}) -> {output}{enclosed(' where ', clauses)} {{ {body} }}"

    def implementation(self, item: Json) -> str:
        """The least that implements a trait, and those of ours that it requires."""
        trait = item["inner"]["trait"]
        required = " ".join(
            self.required(m) for m in self.items(trait["items"]) if not m["inner"]["function"]["has_body"]
        )
        keys = [self.key(bound["trait_bound"]["trait"]["id"]) for bound in trait["bounds"] if "trait_bound" in bound]
        parents = [crate.implementation(parent) for crate, parent in filter(None, map(DOCUMENTED.get, keys))]
        return " ".join([*parents, f"impl {PUBLIC[self.key(item['id'])]} for S {{ {required} }}"])

    def arm(self, item: Json, path: str) -> str:
        """A match arm for a struct or variant, which names the type of each field."""
        _, of = tagged(tagged(item["inner"])[1]["kind"])
        numbers = of["fields"] if isinstance(of, dict) else of or []
        fields = self.items(numbers)
        is_open = "non_exhaustive" in item["attrs"] or len(fields) < len(numbers)
        is_open |= isinstance(of, dict) and of["has_stripped_fields"]
        pattern = [f"{field['name']}: a{n}" for n, field in enumerate(fields)] + [".."] * is_open
        uses = [f"let _: &{self.type(field['inner']['struct_field'])} = a{n}; " for n, field in enumerate(fields)]
        return f"{path} {{ {', '.join(pattern)} }} => {{ {''.join(uses)}}}"

    def pins(self, item: Json, path: str) -> Iterator[str]:
        kind, of = tagged(item["inner"])
        if kind == "function":
            yield f"pin! {{ {self.call(of, path)} }}"
        elif kind == "constant":
            yield f"const _: {self.type(of['type'])} = {path};"
        elif kind == "trait":
            yield f"pin! {{ #[derive(Debug)] struct S; {self.implementation(item)} }}"
            for method in self.items(of["items"]):
                call = self.call(method["inner"]["function"], f"S::{method['name']}", "S", (["S"], [f"S: {path}"]))
                yield f"pin! {{ {call} }}"
            if of["is_dyn_compatible"]:
                yield f"has!(dyn {path}: {path});"
        elif kind in ("struct", "enum"):
            yield from self.shape(item, path)
            yield from self.impls(self.items(of["impls"]), path)

    def shape(self, item: Json, path: str) -> Iterator[str]:
        kind, of = tagged(item["inner"])
        if kind == "struct":
            arms = [self.arm(item, path)]
        else:
            arms = [self.arm(variant, f"{path}::{variant['name']}") for variant in self.items(of["variants"])]
            arms += ["_ => {}"] * ("non_exhaustive" in item["attrs"] or of["has_stripped_variants"])
        names, clauses = self.generics(of["generics"])
        generics = enclosed("<", names, ">")
        head = f"fn f{generics}(x: &{path}{generics}){enclosed(' where ', clauses)}"
        yield re.sub(r"\bSelf\b", path, f"pin! {{ {head} {{ match x {{ {' '.join(arms)} }} }} }}")

    def impls(self, impls: list[Json], path: str) -> Iterator[str]:
        traits: dict[str, set[str]] = {}
        for impl in (item["inner"]["impl"] for item in impls):
            if impl["blanket_impl"] or impl["is_negative"]:
                continue
            owner, generics = self.type(impl["for"]), self.generics(impl["generics"])
            is_concrete = all(name.startswith("'") for name in generics[0])
            if not impl["trait"]:
                for member in self.items(impl["items"]):
                    (kind, of), name = tagged(member["inner"]), f"<{owner}>::{member['name']}"
                    if kind == "function":
                        yield f"pin! {{ {self.call(of, name, owner, generics)} }}"
                    else:
                        yield f"const _: {self.type(of['type']).replace('Self', owner)} = {name};"
            elif is_concrete and self.key(impl["trait"]["id"])[-1] not in UNSTABLE_OR_INCIDENTAL:
                traits.setdefault(owner, set()).add(self.path(impl["trait"]))
        for owner, bounds in traits.items():
            yield re.sub(r"'\w+", "'static", f"has!({owner}: {' + '.join(sorted(bounds))});")


crates = [Crate(json.loads(Path(file).read_text())) for file in sorted(sys.argv[1:])]
crates = [crate for crate in crates if crate.root["name"] != "foldmark_benches"]
DOCUMENTED = {crate.key(item["id"]): (crate, item) for crate in crates for item in crate.index.values()}
DOCUMENTED = {key: (crate, item) for key, (crate, item) in DOCUMENTED.items() if key and item["crate_id"] == 0}
exports = [export for crate in crates for export in crate.exports(crate.root, crate.root["name"])]
PUBLIC = {crate.key(item["id"]): path for path, crate, item in reversed(exports)}

print(PREAMBLE)
for path, crate, item in exports:
    print(f"use {path} as _;")
    if PUBLIC[crate.key(item["id"])] == path:
        for pin in crate.pins(item, path):
            print(pin)
