package schema

import (
	"encoding/json"
	"slices"
	"strings"
)

// These are the forms that a keyword's value can have, each as a schema.
const (
	aSchema      = `{"$ref":"#"}`
	aSchemaList  = `{"type": "array", "minItems": 1, "items": ` + aSchema + `}`
	aSchemaMap   = `{"type": "object", "additionalProperties": ` + aSchema + `}`
	aFlag        = `{"type": "boolean"}`
	aText        = `{"type": "string"}`
	aNumber      = `{"type": "number"}`
	aCount       = `{"type": "integer", "minimum": 0}`
	aNameList    = `{"type": "array", "uniqueItems": true, "items": ` + aText + `}`
	aTypeName    = `{"enum": ["array", "boolean", "integer", "null", "number", "object", "string"]}`
	aURI         = `{"type": "string", "format": "uri"}`
	aReference   = `{"type": "string", "format": "uri-reference"}`
	anAnchor     = `{"type": "string", "pattern": "^[A-Za-z_][\\w.-]*$"}`
	someNames    = `{"allOf": [` + aNameList + `], "minItems": 1}`
	anythingGoes = `{}`
)

func either(a, b string) string { return `{"anyOf": [` + a + `, ` + b + `]}` }

func mapOf(form string) string { return `{"type": "object", "additionalProperties": ` + form + `}` }

// forms says what each keyword takes, from one draft to another. A later row takes the place of an earlier one.
var forms = []struct {
	since, until            draft
	vocabulary, names, form string
}{
	{draft4, draft2020, "core", "$schema", aURI},
	{draft4, draft4, "core", "id $ref", aText},
	{draft6, draft2020, "core", "$id $ref", aReference},
	{draft7, draft2020, "core", "$comment", aText},
	{draft2019, draft2020, "core", "$id", `{"type": "string", "format": "uri-reference", "pattern": "^[^#]*#?$"}`},
	{draft2019, draft2020, "core", "$defs", aSchemaMap},
	{draft2019, draft2020, "core", "$vocabulary", `{"allOf": [` + mapOf(aFlag) + `], "propertyNames": ` + aURI + `}`},
	{draft2019, draft2019, "core", "$anchor", `{"type": "string", "pattern": "^[A-Za-z][\\w.:-]*$"}`},
	{draft2019, draft2019, "core", "$recursiveAnchor", aFlag},
	{draft2019, draft2020, "core", "$recursiveRef", aReference},
	{draft2020, draft2020, "core", "$anchor $dynamicAnchor $recursiveAnchor", anAnchor},
	{draft2020, draft2020, "core", "$dynamicRef", aReference},
	{draft4, draft2020, "core", "definitions", aSchemaMap},
	{draft4, draft4, "core", "dependencies", mapOf(either(aSchema, someNames))},
	{draft6, draft2020, "core", "dependencies", mapOf(either(aSchema, aNameList))},

	{draft4, draft2020, "applicator", "allOf anyOf oneOf", aSchemaList},
	{draft4, draft2020, "applicator", "not", aSchema},
	{draft4, draft2020, "applicator", "properties patternProperties", aSchemaMap},
	{draft4, draft2019, "applicator", "items", either(aSchema, aSchemaList)},
	{draft4, draft4, "applicator", "additionalItems additionalProperties", either(aFlag, aSchema)},
	{draft6, draft2019, "applicator", "additionalItems", aSchema},
	{draft6, draft2020, "applicator", "additionalProperties contains propertyNames", aSchema},
	{draft7, draft2020, "applicator", "if then else", aSchema},
	{draft7, draft2020, "applicator", "patternProperties", `{"allOf": [` + aSchemaMap + `], "propertyNames": {"format": "regex"}}`},
	{draft2019, draft2020, "applicator", "dependentSchemas", aSchemaMap},
	{draft2019, draft2019, "applicator", "unevaluatedItems unevaluatedProperties", aSchema},
	{draft2020, draft2020, "applicator", "items", aSchema},
	{draft2020, draft2020, "applicator", "prefixItems", aSchemaList},
	{draft2020, draft2020, "unevaluated", "unevaluatedItems unevaluatedProperties", aSchema},

	{draft4, draft2020, "validation", "type", either(aTypeName, `{"type": "array", "minItems": 1, "uniqueItems": true, "items": `+aTypeName+`}`)},
	{draft4, draft2020, "validation", "minimum maximum exclusiveMinimum exclusiveMaximum", aNumber},
	{draft4, draft2020, "validation", "minLength maxLength minItems maxItems minProperties maxProperties", aCount},
	{draft4, draft2020, "validation", "pattern", `{"type": "string", "format": "regex"}`},
	{draft4, draft2020, "validation", "uniqueItems", aFlag},
	{draft4, draft4, "validation", "exclusiveMinimum exclusiveMaximum", aFlag},
	{draft4, draft4, "validation", "multipleOf", `{"type": "number", "minimum": 0, "exclusiveMinimum": true}`},
	{draft4, draft4, "validation", "required", someNames},
	{draft4, draft7, "validation", "enum", `{"type": "array", "minItems": 1, "uniqueItems": true}`},
	{draft6, draft2020, "validation", "multipleOf", `{"type": "number", "exclusiveMinimum": 0}`},
	{draft6, draft2020, "validation", "required", aNameList},
	{draft6, draft2020, "validation", "const", anythingGoes},
	{draft2019, draft2020, "validation", "enum", `{"type": "array"}`},
	{draft2019, draft2020, "validation", "minContains maxContains", aCount},
	{draft2019, draft2020, "validation", "dependentRequired", mapOf(aNameList)},

	{draft4, draft2020, "meta-data", "title description", aText},
	{draft4, draft2020, "meta-data", "default", anythingGoes},
	{draft7, draft2020, "meta-data", "readOnly writeOnly", aFlag},
	{draft7, draft2020, "meta-data", "examples", `{"type": "array"}`},
	{draft2019, draft2020, "meta-data", "deprecated", aFlag},
	{draft4, draft2019, "format", "format", aText},
	{draft2020, draft2020, "format-annotation", "format", aText},
	{draft2020, draft2020, "format-assertion", "format", aText},
	{draft7, draft2020, "content", "contentEncoding contentMediaType", aText},
	{draft2019, draft2020, "content", "contentSchema", aSchema},
}

// metaschemaText returns the schema that every schema of the dialect must fit, or nil if it has no known vocabulary.
func (d dialect) metaschemaText() []byte {
	properties := map[string]json.RawMessage{}
	for _, row := range forms {
		chosen := d.vocabularies == nil || slices.Contains(d.vocabularies, row.vocabulary)
		if chosen && row.since <= d.draft && d.draft <= row.until {
			for name := range strings.FieldsSeq(row.names) {
				properties[name] = json.RawMessage(row.form)
			}
		}
	}
	if len(properties) == 0 {
		return nil
	}
	metaschema := map[string]any{"$schema": site + draftFolders[d.draft] + "schema", "type": []string{"object", "boolean"}, "properties": properties}
	// From 2019-09, a metaschema that extends this one also applies to the schemas inside a schema.
	inner, definitions := aSchema, "definitions"
	switch d.draft {
	case draft4:
		metaschema["type"] = "object"
		metaschema["dependencies"] = map[string][]string{"exclusiveMinimum": {"minimum"}, "exclusiveMaximum": {"maximum"}}
	case draft2019:
		metaschema["$recursiveAnchor"] = true
		inner, definitions = `{"$recursiveRef":"#"}`, "$defs"
	case draft2020:
		metaschema["$dynamicAnchor"] = "meta"
		inner, definitions = `{"$dynamicRef":"#meta"}`, "$defs"
	}
	metaschema[definitions] = d.draft.namedForms()
	if d.vocabularies != nil {
		required := map[string]bool{}
		for _, name := range d.vocabularies {
			required[site+draftFolders[d.draft]+"vocab/"+name] = true
		}
		metaschema["$vocabulary"] = required
	}
	text, _ := json.Marshal(metaschema) // Every form is JSON.
	return []byte(strings.ReplaceAll(string(text), aSchema, inner))
}

// namedForms returns the forms to which the published metaschemas give names, since users' schemas refer to those.
func (d draft) namedForms() map[string]json.RawMessage {
	count, names := "nonNegativeInteger", aNameList
	if d == draft4 {
		count, names = "positiveInteger", someNames
	}
	return map[string]json.RawMessage{
		count: []byte(aCount), count + "Default0": []byte(aCount),
		"schemaArray": []byte(aSchemaList), "stringArray": []byte(names), "simpleTypes": []byte(aTypeName),
		"anchorString": []byte(anAnchor), "uriString": []byte(aURI), "uriReferenceString": []byte(aReference),
	}
}
