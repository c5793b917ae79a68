package jq

import (
	"errors"
	"strings"
	"testing"
)

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		".a == )":            "at column 7",
		".state == new":      "strings need double quotes",
		"input":              "not allowed",
		".id == env.ID":      "write ${env.NAME}",
		".id == $ENV.ID":     "write ${env.NAME}",
		"__truth(1) | type":  "reserved",
		`import "a" as a; .`: "cannot load modules",
		"":                   "missing query",
	} {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestAnExpressionCannotRunForEver(t *testing.T) {
	query, err := Compile("., until(false; .)")
	if err != nil {
		t.Fatal(err)
	}
	var outputs []Value
	err = query.Run(nil, 0, func(v Value) bool { outputs = append(outputs, v); return true })
	if !errors.Is(err, ErrLimit) || string(Marshal(outputs)) != "[null]" {
		t.Errorf("got %v, %v", outputs, err)
	}
}

func TestAnAssignmentIsRefusedWhereItGivesTheResult(t *testing.T) {
	for text, refused := range map[string]bool{
		".json.id = 5":            true,
		".json.id += 5":           true,
		".a == 1 and .b = 2":      true,
		"(.a = 1) or (.b == 2)":   true,
		".json | .id = 5":         true,
		"select(.json.id = 5)":    true,
		"any(.items[]; .sku = 7)": true,
		".json as $o | .id = 5":   true,
		".json.id == 5":           false,
		`.a == "b = c"`:           false,
		".a = 1 | .a == .b":       false,
		"(.a = 1).b":              false,
		".json | .n |= floor":     false,
	} {
		_, err := Compile(text)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "write ==") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
