"""VARIANT on DuckDB's JSON.

A VARIANT forgets key order and keeps decimals exact. DuckDB compares JSON as text and reads its numbers through
a double. So every value is stored with sorted keys, and a number that a double would change or print with an
exponent is stored as a string that starts with NUMBER_MARK.
"""

from sqlglot import Expr, exp

NUMBER_MARK = "\U0010fffd"  # a private-use character
MARKED_NUMBER = f'"{NUMBER_MARK}([^"]*)"'
TRY_CAST_ERROR = "Function TRY_CAST cannot be used with arguments of type VARIANT"

MACROS = rf"""
CREATE MACRO _fs_global.rig_number(digits) AS
    CASE WHEN length(digits) > 15 OR regexp_matches(digits, '^-?0\.0000')
    THEN '"{NUMBER_MARK}' || digits || '"' ELSE digits END;

CREATE MACRO _fs_global.rig_parse_json(source) AS json_normalize(array_to_string(list_transform(
    regexp_extract_all(source::VARCHAR, '"(?:[^"\\]|\\.)*"|[-\d][-+.\deE]*|[^-"\d]+|"'),
    lambda token: CASE WHEN regexp_full_match(token, '-?\d+(\.\d+)?')
        THEN _fs_global.rig_number(regexp_replace(token, '(\.\d*[1-9])0+$|\.0+$', '\1')) ELSE token END
), '')::JSON)::JSON;

CREATE MACRO _fs_global.rig_to_json(item) AS regexp_replace(item::VARCHAR, '{MARKED_NUMBER}', '\1', 'g');

CREATE MACRO _fs_global.rig_to_variant(item) AS
    CASE WHEN regexp_matches(typeof(item), '^DECIMAL|INT') THEN _fs_global.rig_parse_json(item) ELSE to_json(item) END;

CREATE MACRO _fs_global.rig_text(item) AS
    CASE WHEN typeof(item) = 'JSON' THEN ltrim(_fs_global.rig_to_json(to_json(item) ->> '$'), '{NUMBER_MARK}')
    ELSE item::VARCHAR END;

CREATE MACRO _fs_global.rig_not_variant(item) AS
    CASE WHEN typeof(item) = 'JSON' THEN error('{TRY_CAST_ERROR}') ELSE item END;

CREATE MACRO _fs_global.rig_entries(source) AS map_entries(source::JSON::MAP(VARCHAR, JSON));

CREATE MACRO _fs_global.rig_object(entries) AS json_normalize(to_json(map_from_entries(entries)))::JSON;

CREATE MACRO _fs_global.rig_construct(entries) AS _fs_global.rig_object(
    list_filter(entries, lambda entry: entry.key IS NOT NULL AND entry.value IS NOT NULL));

CREATE MACRO _fs_global.rig_entry(name, item) AS {{'key': name::VARCHAR, 'value': _fs_global.rig_to_variant(item)}};

CREATE MACRO _fs_global.rig_select_keys(source, names, listed) AS _fs_global.rig_object(
    list_filter(_fs_global.rig_entries(source), lambda entry: list_contains(names::VARCHAR[], entry.key) = listed));

CREATE MACRO _fs_global.rig_insert(source, name, item, may_update) AS CASE
    WHEN NOT may_update AND list_contains(json_keys(source), name) THEN error('Duplicate field key ' || name)
    ELSE json_normalize(json_merge_patch(
        json_merge_patch(source, json_object(name, NULL)), json_object(name, _fs_global.rig_to_variant(item))))::JSON
    END;
"""

VARIANT_NODES = (exp.JSONExtract, exp.GetExtract, exp.Bracket, exp.ParseJSON, exp.ToVariant, exp.Parameter)
VARIANT_TYPES = (exp.DataType.Type.VARIANT, exp.DataType.Type.OBJECT)


def macro(name: str, *arguments: Expr) -> Expr:
    return exp.Anonymous(this=f"_fs_global.rig_{name}", expressions=list(arguments))


def is_variant(node: Expr) -> bool:
    """Whether the syntax alone shows a VARIANT. A column's type is known only to DuckDB."""
    node = node.unnest()
    return isinstance(node, VARIANT_NODES) or node.meta.get("variant", False)


def translate(node: Expr) -> Expr:
    """Translate one node whose children have been translated."""
    if (built := build(node)) is not None:
        built.meta["variant"] = True
        return built
    if isinstance(node, exp.JSONFormat):
        return macro("to_json", node.this)
    if isinstance(node, exp.ToChar) and not node.args.get("format"):
        return macro("text", node.this)
    if isinstance(node, exp.TryCast):
        if isinstance(node.this, exp.Column):
            node.set("this", macro("not_variant", node.this))
    elif isinstance(node, exp.Cast):
        may_be_quoted = node.to.is_type(*exp.DataType.TEXT_TYPES) and not isinstance(node.this, exp.Literal | exp.Null)
        if may_be_quoted or (is_variant(node.this) and not node.to.is_type("array")):
            node.set("this", macro("text", node.this))
    elif isinstance(node, exp.EQ | exp.NEQ) and is_variant(node.this) and node.expression.is_string:
        node.set("this", macro("text", node.this))
    return node


def build(node: Expr) -> Expr | None:
    """Translate a node that makes a VARIANT."""
    if isinstance(node, exp.ParseJSON):
        parsed = macro("parse_json", node.this)
        return exp.Anonymous(this="TRY", expressions=[parsed]) if node.args.get("safe") else parsed
    if isinstance(node, exp.ToVariant) or (isinstance(node, exp.Cast) and node.to.this in VARIANT_TYPES):
        return macro("to_variant", node.this)
    if isinstance(node, exp.ObjectInsert):
        may_update = node.args.get("update_flag") or exp.false()
        return macro("insert", node.this, node.args["key"], node.args["value"], may_update)
    if isinstance(node, exp.Struct) and node.expressions:
        entries = [macro("entry", key_of(pair), pair.expression) for pair in node.expressions]
        return macro("construct", exp.Array(expressions=entries))
    if isinstance(node, exp.Anonymous) and node.name.upper() in ("OBJECT_PICK", "OBJECT_DELETE"):
        source, *keys = node.expressions
        names = keys[0] if isinstance(keys[0], exp.Array) else exp.Array(expressions=keys)
        return macro("select_keys", source, names, exp.Boolean(this=node.name.upper() == "OBJECT_PICK"))
    return None


def key_of(pair: Expr) -> Expr:
    return exp.Literal.string(pair.this.name) if isinstance(pair.this, exp.Identifier) else pair.this
