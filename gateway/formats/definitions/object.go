package definitions

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
)

// object is a JSON object whose fields are found by their exact names. encoding/json's structs would
// take "Durable" for "durable", and null for false, where RabbitMQ does neither.
//
// A field of the wrong type gives its default and is added to mistakes, so a run of reads needs only one check.
type object struct {
	// label names the object in an error, such as "queues[2]".
	label  string
	fields map[string]json.RawMessage
	// mistakes are shared by all the objects of one file.
	mistakes *mistakes
}

// readFile returns the outermost object of a file.
func readFile(text []byte, into *mistakes) (*object, error) {
	file := &object{label: "the file", mistakes: into}
	if err := json.Unmarshal(text, &file.fields); err != nil {
		return nil, describeJSONError(text, err)
	}
	return file, nil
}

// fail records a mistake in this object.
func (o *object) fail(format string, args ...any) {
	label := o.label
	if name := o.textOrEmpty("name"); name != "" {
		label += fmt.Sprintf(" ('%s')", name)
	}
	*o.mistakes = append(*o.mistakes, &broker.MalformedEntry{Place: label, Problem: fmt.Sprintf(format, args...)})
}

// mark returns a function that reports whether all that has been read since was free of mistakes.
func (o *object) mark() (isSound func() bool) {
	before := len(*o.mistakes)
	return func() bool { return len(*o.mistakes) == before }
}

func (o *object) has(field string) bool { return o.fields[field] != nil }

// decode returns a field's value, or fallback if it is absent or of another type. wanted describes the type in an error.
func decode[T any](o *object, field string, fallback T, wanted string) T {
	if !o.has(field) {
		return fallback
	}
	var value T
	if string(o.fields[field]) == "null" || json.Unmarshal(o.fields[field], &value) != nil {
		o.fail("%s must be %s", field, wanted)
		return fallback
	}
	return value
}

func (o *object) text(field string) string { return decode(o, field, "", "a string") }

// integer also takes a whole number that is written as 1.0, which RabbitMQ accepts, and exports in that form.
func (o *object) integer(field string) int {
	written := string(o.fields[field])
	if n, err := strconv.ParseFloat(written, 64); err == nil && n == math.Trunc(n) && math.Abs(n) < 1<<53 {
		return int(n)
	}
	wanted := fmt.Sprintf("a whole number, and not %.30s", written)
	if strings.HasPrefix(written, `"`) {
		wanted = "a whole number, without quotes"
	}
	return decode(o, field, 0, wanted)
}

func (o *object) boolean(field string, fallback bool) bool {
	return decode(o, field, fallback, "true or false, without quotes")
}

func (o *object) table(field string) broker.Table {
	return decode(o, field, broker.Table(nil), "a JSON object")
}

// requiredText returns a string that must be there, though it may be empty.
func (o *object) requiredText(field string) string {
	if !o.has(field) {
		o.fail("it has no %s", field)
	}
	return o.text(field)
}

// nonEmptyText returns a string that must be there and cannot be empty.
func (o *object) nonEmptyText(field string) string {
	isSound := o.mark()
	name := o.requiredText(field)
	if name == "" && isSound() {
		o.fail("%s cannot be empty", field)
	}
	return name
}

// textOrEmpty returns a string, or "" if the field is absent or of another type. It never fails, so it
// suits the fields that only a remark or an error message depends on.
func (o *object) textOrEmpty(field string) string {
	var text string
	_ = json.Unmarshal(o.fields[field], &text)
	return text
}

// tags reads a list of strings, or one string with commas in it.
func (o *object) tags(field string) []string {
	var joined string
	if json.Unmarshal(o.fields[field], &joined) != nil {
		return decode(o, field, []string{}, "a list of strings")
	}
	tags := []string{}
	for part := range strings.SplitSeq(joined, ",") {
		if tag := strings.TrimSpace(part); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

// tableOrPairs reads a JSON object, or the list [[name, value], …] that RabbitMQ 3.13's rabbitmqctl
// exports for an operator policy's definition.
func (o *object) tableOrPairs(field string) broker.Table {
	value, _ := broker.ParseJSON(o.fields[field]) // If this fails, o.table reports the mistake.
	if table, isPairs := tableOfPairs(value); isPairs {
		return table
	}
	return o.table(field)
}

// tableOfPairs returns the table for a value of the form [[name, value], …].
func tableOfPairs(value broker.Value) (table broker.Table, isPairs bool) {
	pairs, isList := value.(broker.Array)
	for _, item := range pairs {
		pair, _ := item.(broker.Array)
		if len(pair) != 2 {
			return nil, false
		}
		name, isText := pair[0].(broker.String)
		if !isText {
			return nil, false
		}
		table = append(table, broker.Field{Name: string(name), Value: pair[1]})
	}
	return table, isList
}

// child returns a field that is an object. An absent one has no fields.
func (o *object) child(field string) *object {
	fields := decode(o, field, map[string]json.RawMessage(nil), "a JSON object")
	return &object{label: o.label + "." + field, fields: fields, mistakes: o.mistakes}
}

// list returns a field that is a list of objects. An absent one is empty, and an item that is no object is left out.
func (o *object) list(field string) (objects []*object) {
	var entries []map[string]json.RawMessage
	if o.has(field) && (json.Unmarshal(o.fields[field], &entries) != nil || entries == nil || slices.ContainsFunc(entries, isNoObject)) {
		o.fail("%s must be a list of JSON objects", field)
	}
	for i, fields := range entries {
		if !isNoObject(fields) {
			objects = append(objects, &object{label: fmt.Sprintf("%s[%d]", field, i), fields: fields, mistakes: o.mistakes})
		}
	}
	return objects
}

func isNoObject(fields map[string]json.RawMessage) bool { return fields == nil }
