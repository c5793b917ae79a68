package schema

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const api = `{"asyncapi": "3.0.0", "components": {"schemas": {"an order": {"type": "object", "required": ["id"]}}}}`

// load compiles text, which has api.json beside it.
func load(t *testing.T, text, fragment string) (*Schema, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a 100% folder")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"schema.json": text, "api.json": api} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "schema.json") + fragment)
}

func TestAFileThatIsNoSchemaIsRefused(t *testing.T) {
	const draft = `"$schema": "https://json-schema.org/draft/2020-12/schema"`
	for text, want := range map[string]string{
		api:                                 "AsyncAPI",
		"asyncapi: 3.0.0\ninfo: {}":         "AsyncAPI document in YAML",
		`{"openapi": "3.1.0", "paths": {}}`: "OpenAPI",
		`{"$ref": "api.json"}`:              "refers to api.json, and it is an AsyncAPI",
		`{"name": "a", "type": "module", "dependencies": {"b": "^1"}}`: "package.json",
		`{"name": "a", "version": "1", "dependencies": {}}`:            "package.json",
		`{"id": 7, "total": 20}`:                                       "sample message",
		`{"order": 7, "format": "pdf", "items": {}}`:                   "sample message",
		`{"order": 7, "type": "paid"}`:                                 "not a valid JSON Schema",
		`[{"id": 7}]`:                                                  "not a valid JSON Schema",
		`{"title": "Hello"}`:                                           "no keyword that checks",
		`{"$defs": {"a": {"type": "object"}}}`:                         "only holds definitions",
		`{` + draft + `, "rrequired": ["id"]}`:                         "did you mean required",
		`{"properties": {"id": {"Type": "string"}}}`:                   "at /properties/id",
	} {
		if _, err := load(t, text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestRealSchemasAreAccepted(t *testing.T) {
	for _, c := range []struct {
		text, fragment string
		refusesEmpty   bool
	}{
		{`{}`, "", false},
		{`true`, "", false},
		{`{"$schema": "http://json-schema.org/draft-07/schema#", "title": "anything"}`, "", false},
		{`{"minProperties": 1, "x-owner": "shop"}`, "", true},
		{`{"type": "object", "javaType": "Order", "required": ["id"], "properties": {"id": {"description": "any"}}}`, "", true},
		{`{"required": ["openapi"], "properties": {"openapi": {"type": "string"}, "typ": {}}}`, "", true},
		{`{"$schema": "http://json-schema.org/draft-04/schema#", "id": "order", "required": ["id"]}`, "", true},
		{`{"$ref": "#/$defs/a", "$defs": {"a": {"required": ["next"], "properties": {"next": {"$ref": "#/$defs/a"}}}}}`, "", true},
		{`{"$ref": "api.json#/components/schemas/an%20order"}`, "", true},
		{api, "#/components/schemas/an%20order", true},
	} {
		s, err := load(t, c.text, c.fragment)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if violations := s.Violations(map[string]any{}); (len(violations) > 0) != c.refusesEmpty {
			t.Errorf("%s: {} gave %q", c.text, violations)
		}
	}
}
