package schema

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const (
	in4    = `"$schema": "http://json-schema.org/draft-04/schema#", `
	in6    = `"$schema": "http://json-schema.org/draft-06/schema#", `
	in7    = `"$schema": "http://json-schema.org/draft-07/schema#", `
	in2019 = `"$schema": "https://json-schema.org/draft/2019-09/schema", `
)

func violationsOf(t *testing.T, s *Schema, body string) string {
	t.Helper()
	value, err := parse([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(s.Violations(value), "; ")
}

func TestEachKeywordPassesOneBodyAndSaysWhyNotAnother(t *testing.T) {
	for _, c := range []struct{ schema, fits, misfit, why string }{
		{`"type": "integer"`, `1.0`, `1.5`, "got number, want integer"},
		{`"type": ["null", "string"]`, `null`, `{}`, "got object, want null or string"},
		{`"const": {"a": [1]}`, `{"a": [1.0]}`, `{"a": ["1"]}`, "'const' failed"},
		{`"enum": ["it's", 1, null]`, `1e0`, `true`, `value must be one of 'it\'s', 1, null`},
		{`"maximum": 9007199254740992`, `9007199254740992`, `9007199254740993`, "maximum: got 9007199254740993, want 9007199254740992"},
		{`"exclusiveMaximum": 2, "minimum": 1`, `1`, `2`, "exclusiveMaximum: got 2, want 2"},
		{`"minimum": 1`, `1e9999`, `1e10000`, "minimum: the exponent of 1e10000 is too large to compare"},
		{`"maximum": 1e-10000`, `0`, `1E-0009999`, "maximum: got 1E-0009999, want 1e-10000"},
		{`"multipleOf": 0.01`, `19.99`, `19.999`, "multipleOf: got 19.999, want 0.01"},
		{`"maxLength": 1, "pattern": "^\\p{L}"`, `"é"`, `"12"`, `'12' does not match pattern '^\\p{L}'; maxLength: got 2, want 1`},
		{`"pattern": "^(?!TEST)[A-Z0-9]+$"`, `"A1"`, `"TEST1"`, "'TEST1' does not match pattern '^(?!TEST)[A-Z0-9]+$'"},
		{`"not": {"pattern": "^(?=a)a$"}`, `"a\n"`, `"a"`, "'not' failed"},
		{`"not": {"pattern": "^(?=.)\\d$"}`, `"٣"`, `"3"`, "'not' failed"},
		{`"not": {"pattern": "^(?<c>\\p{L})\\k<c>\\u00e9\\u{1F600}$"}`, `"abé😀"`, `"ääé😀"`, "'not' failed"},
		{`"not": {"pattern": "^\\p{Script=Greek}$"}`, `"a"`, `"α"`, "'not' failed"},
		{`"patternProperties": {"(?<!x)-": false}`, `{"x-": 1}`, `{"y-": 1}`, "at '/y-': false schema"},
		{`"not": {"pattern": "^(?=a)(a+)+$"}`, `"b"`, `"` + strings.Repeat("a", 40) + `!"`,
			"the pattern '^(?=a)(a+)+$' takes more than the limit of 1s on '" + strings.Repeat("a", 40) + "!'"},
		{`"required": ["a", "b"], "minProperties": 1`, `7`, `{}`, "minProperties: got 0, want 1; missing properties 'a', 'b'"},
		{`"properties": {"a/b": {"items": {"type": "null"}}}`, `{}`, `{"a/b": [null, 1]}`, "at '/a~1b/1': got number, want null"},
		{`"patternProperties": {"^x": true}, "additionalProperties": false`, `{"x1": 1}`, `{"z": 1, "y": 1}`, "additional properties 'y', 'z' not allowed"},
		{`"propertyNames": {"maxLength": 1}`, `{"a": 1}`, `{"ab": 1}`, "the property name 'ab': maxLength: got 2, want 1"},
		{`"dependentRequired": {"a": ["b"]}`, `{"b": 1}`, `{"a": 1}`, "properties 'b' required, if 'a' exists"},
		{`"dependentSchemas": {"a": {"required": ["b"]}}`, `{}`, `{"a": 1}`, "missing property 'b'"},
		{`"uniqueItems": true`, `[[1, 2], [12], "1", 1]`, `[0, 1, 1.0]`, "items at 1 and 2 are equal"},
		{`"prefixItems": [true], "items": false`, `[1]`, `[1, 2]`, "at '/1': false schema"},
		{`"contains": {"const": 1}`, `[0, 1]`, `[]`, "no items match contains schema"},
		{`"contains": {"const": 1}, "minContains": 2`, `[1, 1]`, `[1]`, "minContains: got 1 matching items, want 2"},
		{`"contains": {"const": 1}, "minContains": 0, "maxContains": 1`, `[]`, `[1, 0, 1]`, "maxContains: got matching items at 0, 2, want at most 1"},
		{`"anyOf": [{"type": "null"}, {"minimum": 1}]`, `1`, `0`, "got number, want null; minimum: got 0, want 1"},
		{`"oneOf": [{"minimum": 1}, {"maximum": 2}]`, `3`, `1`, "'oneOf' failed, subschemas 0, 1 matched"},
		{`"not": {"type": "null"}`, `1`, `null`, "'not' failed"},
		{`"if": {"minimum": 0}, "then": {"const": 1}, "else": {"const": -1}`, `-1`, `2`, "value must be 1"},
		{`"anyOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": true}}], "unevaluatedProperties": false`,
			`{"a": 1, "b": 1}`, `{"a": 2, "b": 1}`, "at '/a': false schema"},
		{`"allOf": [{"prefixItems": [true]}], "contains": {"const": 1}, "unevaluatedItems": false`, `[0, 1]`, `[0, 1, 2]`, "at '/2': false schema"},

		{in4 + `"minimum": 1, "exclusiveMinimum": true, "const": 9`, `2`, `1`, "exclusiveMinimum: got 1, want 1"},
		{in4 + `"items": [{}], "additionalItems": false`, `[1]`, `[1, 2]`, "last 1 additionalItem(s) not allowed"},
		{in4 + `"dependencies": {"a": ["b"], "c": {"maxProperties": 1}}`, `{"c": 1}`, `{"a": 1}`, "properties 'b' required, if 'a' exists"},
		{in6 + `"const": 1, "if": true, "then": false`, `1`, `2`, "value must be 1"},
		{in7 + `"$ref": "#n", "minimum": 5, "definitions": {"n": {"$id": "#n", "type": "number"}}`, `1`, `""`, "got string, want number"},
		{in2019 + `"$ref": "#n", "minimum": 5, "$defs": {"n": {"$anchor": "n", "type": "number"}}`, `5`, `1`, "minimum: got 1, want 5"},

		{`"$ref": "old", "$defs": {"old": {` + in4 + `"id": "old", "maximum": 1, "exclusiveMaximum": true}}`, `0`, `1`, "exclusiveMaximum: got 1, want 1"},
		{`"$id": "urn:shop:order", "$ref": "#/$defs/a~1b", "$defs": {"a/b": {"type": "null"}, "unused": {"$ref": "https://example.com/a"}}`,
			`null`, `1`, "got number, want null"},
		{`"$ref": "http://json-schema.org/draft-07/schema#/definitions/nonNegativeInteger"`, `0`, `-1`, "minimum: got -1, want 0"},
		{`"$ref": "https://json-schema.org/draft/2020-12/meta/validation#/$defs/stringArray"`, `["a"]`, `[1]`, "at '/0': got number, want string"},
		{`"$dynamicAnchor": "meta", "$ref": "https://json-schema.org/draft/2020-12/schema", "required": ["type"]`,
			`{"type": "array", "items": {"type": "null"}}`, `{"type": "array", "items": {}}`, "at '/items': missing property 'type'"},
		{`"if": {"type": "null"}, "then": {"$ref": "#"}`, `1`, `null`, "the references of schema.json form a cycle"},
		{`"$dynamicAnchor": "node", "$ref": "tree", "maxItems": 1,
			"$defs": {"tree": {"$id": "tree", "$dynamicAnchor": "node", "items": {"$dynamicRef": "#node"}}}`,
			`[[1]]`, `[[1, 2]]`, "at '/0': maxItems: got 2, want 1"},
		{in2019 + `"$recursiveAnchor": true, "$ref": "tree", "maxItems": 1,
			"$defs": {"tree": {"$id": "tree", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}}}`,
			`[[1]]`, `[[1, 2]]`, "at '/0': maxItems: got 2, want 1"},
	} {
		s, err := load(t, "{"+c.schema+"}", "")
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
			continue
		}
		if got := violationsOf(t, s, c.fits); got != "" {
			t.Errorf("%s refused %s: %s", c.schema, c.fits, got)
		}
		if got := violationsOf(t, s, c.misfit); got != c.why {
			t.Errorf("%s said of %s\n got %s\nwant %s", c.schema, c.misfit, got, c.why)
		}
	}
}

func TestAMalformedSchemaIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"properties": {"a": {"minLength": -1}}}`:        "at '/properties/a/minLength': minimum: got -1, want 0",
		`{"multipleOf": 0}`:                               "exclusiveMinimum",
		`{"items": [{}]}`:                                 "got array, want object or boolean",
		`{` + in4 + `"required": []}`:                     "minItems",
		`{"pattern": "("}`:                                "not valid regex",
		`{` + in4 + `"patternProperties": {"(": {}}}`:     "missing closing )",
		`{"$ref": "#/x-more", "x-more": {"type": 1}}`:     "in schema.json#/x-more",
		`{"$ref": "#/$defs/none"}`:                        "has nothing at /$defs/none",
		`{"$ref": "#none"}`:                               `has no anchor "none"`,
		`{"$ref": "none.json"}`:                           "none.json: ",
		`{"$ref": "https://example.com/a.json"}`:          "a.json: only local files",
		`{"$schema": "https://example.com/a.json"}`:       "a.json: only local files",
		`{"allOf": [{"$id": "a"}, {"$id": "a"}]}`:         "the same id",
		`{"allOf": [{"$anchor": "a"}, {"$anchor": "a"}]}`: "the same anchor",
		`{"not": {` + in4 + `"id": "a", "not": true}}`:    "got boolean, want object",
		`{"type": "null"} {}`:                             "not JSON",
	} {
		if _, err := load(t, text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for format, c := range map[string]struct{ valid, invalid []string }{
		"date":                  {[]string{"2028-02-29"}, []string{"2029-02-29", "2029-2-1"}},
		"time":                  {[]string{"08:30:00.5z", "15:59:60-08:00"}, []string{"08:30:00", "24:00:00Z", "12:00:60Z", "+8:30:00Z"}},
		"date-time":             {[]string{"2030-01-31t08:30:00+01:00"}, []string{"2030-01-31 08:30:00Z", "2030-02-31T08:30:00Z"}},
		"duration":              {[]string{"P1Y3DT5M", "P2W"}, []string{"P", "P1DT", "P1D2Y", "P1W1D"}},
		"period":                {[]string{"P1D/2030-01-31T00:00:00Z", "2030-01-31T00:00:00Z/P1D"}, []string{"P1D/P1D", "P1D"}},
		"email":                 {[]string{"a.b+c@example.com", `"a b"@[IPv6:::1]`, "a@[127.0.0.1]"}, []string{"a", "a..b@c", "a@b_c", "a@[b]"}},
		"hostname":              {[]string{"a-1.example."}, []string{"", "-a", "a..b", strings.Repeat("a", 64)}},
		"ipv4":                  {[]string{"127.0.0.1"}, []string{"127.0.0.01", "+1.2.3.4", "::1"}},
		"ipv6":                  {[]string{"::ffff:127.0.0.1"}, []string{"127.0.0.1", "fe80::1%eth0"}},
		"uri":                   {[]string{"urn:a", "amqp://[::1]:5672/a"}, []string{"/a", "amqp://::1:5672/"}},
		"uri-reference":         {[]string{"../a#b"}, []string{`a\b`, "%zz"}},
		"uri-template":          {[]string{"/orders/{id}"}, []string{"/orders/{id"}},
		"uuid":                  {[]string{"0123abcd-0123-ABCD-0123-0123456789ab"}, []string{"0123abcd0123abcd01230123456789ab"}},
		"json-pointer":          {[]string{"", "/a~1b/"}, []string{"a", "/~2"}},
		"relative-json-pointer": {[]string{"0#", "1/a"}, []string{"01", "/a"}},
		"semver":                {[]string{"1.20.3-rc.1+007"}, []string{"1.2", "1.02.3", "1.2.3-01"}},
		"regex":                 {[]string{"a+"}, []string{"("}},
		"unheard-of":            {[]string{"anything"}, nil},
	} {
		s, err := load(t, `{"format": "`+format+`"}`, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range slices.Concat(c.valid, c.invalid) {
			if got := violationsOf(t, s, strconv.Quote(text)); (got == "") != slices.Contains(c.valid, text) {
				t.Errorf("%q as %s gave %q", text, format, got)
			}
		}
	}
}

func TestSchemasAreLoadedAndUsedSideBySide(t *testing.T) {
	const text = `{"items": {"$ref": "https://json-schema.org/draft/2020-12/schema"}}`
	shared, err := load(t, text, "")
	if err != nil {
		t.Fatal(err)
	}
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			if _, err := Load(shared.Path); err != nil {
				t.Error(err)
			}
			if got := shared.Violations([]any{map[string]any{"title": true}}); len(got) != 1 {
				t.Errorf("got %q", got)
			}
		})
	}
	users.Wait()
}

func TestAMetaschemaChoosesTheVocabularies(t *testing.T) {
	for vocabulary, want := range map[string]string{"applicator": "at '/0': false schema", "validation": "minItems: got 1, want 2", "other": ""} {
		metaschema := filepath.Join(t.TempDir(), "meta.json")
		text := `{` + in2019 + `"$vocabulary": {"https://json-schema.org/draft/2019-09/vocab/` + vocabulary + `": true}}`
		if err := os.WriteFile(metaschema, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := load(t, `{"$schema": "file://`+filepath.ToSlash(metaschema)+`", "items": false, "minItems": 2}`, "")
		if (err != nil) != (want == "") {
			t.Errorf("%s gave %v", vocabulary, err)
		} else if err == nil && violationsOf(t, s, `[1]`) != want {
			t.Errorf("%s gave %q, want %q", vocabulary, violationsOf(t, s, `[1]`), want)
		}
	}
}

// Without remembered results, each of these would take 2^60 steps.
func TestAlternativesThatReferToOneSchemaCheckItOnce(t *testing.T) {
	const depth = 60
	const expression = `"oneOf": [{"type": "number"},
		{"type": "object", "properties": {"op": {"const": "and"}, "of": {"items": REF}}},
		{"type": "object", "properties": {"op": {"const": "or"}, "of": {"items": REF}}}]`
	nested := func(leaf string) string {
		return strings.Repeat(`{"op": "or", "of": [`, depth) + leaf + strings.Repeat("]}", depth)
	}
	doubling := `"$ref": "#/$defs/0", "$defs": {`
	for i := range depth {
		doubling += fmt.Sprintf(`"%d": {"anyOf": [{"$ref": "#/$defs/%[2]d"}, {"$ref": "#/$defs/%[2]d"}]}, `, i, i+1)
	}
	for _, c := range []struct{ schema, fits, misfit string }{
		{strings.ReplaceAll(expression, "REF", `{"$ref": "#"}`), nested("1"), nested("null")},
		{`"$dynamicAnchor": "e", ` + strings.ReplaceAll(expression, "REF", `{"$dynamicRef": "#e"}`), nested("1"), nested("null")},
		{doubling + fmt.Sprintf(`"%d": {"type": "number"}}`, depth), "1", "null"},
	} {
		s, err := load(t, "{"+c.schema+"}", "")
		if err != nil {
			t.Fatal(err)
		}
		if got := violationsOf(t, s, c.fits); got != "" {
			t.Errorf("%.60s refused a body that fits: %s", c.schema, got)
		}
		if got := violationsOf(t, s, c.misfit); strings.Count(got, "got null, want number") != 1 {
			t.Errorf("%.60s said: %s", c.schema, got)
		}
	}
}
