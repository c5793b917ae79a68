package finding

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A code that is in neither list could be reported, but not ignored or expected.
func TestEveryCodeIsListed(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "finding.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var declared []string
	for node := range ast.Preorder(file) {
		if spec, isValue := node.(*ast.ValueSpec); isValue {
			if kind, isNamed := spec.Type.(*ast.Ident); isNamed && kind.Name == "Code" {
				code, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				declared = append(declared, code)
			}
		}
	}
	listed := Names(slices.Concat(OfTopology, OfTraffic))
	slices.Sort(declared)
	slices.Sort(listed)
	if listed = slices.Compact(listed); !slices.Equal(declared, listed) {
		t.Errorf("declared: %v\nlisted:   %v", declared, listed)
	}
}

func TestOnlyAFailureOrALossIsAnError(t *testing.T) {
	for code, want := range map[Code]Severity{
		Refused: Error, Unrouted: Error, DeadLettersDropped: Error, LeftOut: Error,
		Polling: Warning, NearMiss: Warning, DeadLettersStuck: Warning, RefusedBy43: Warning,
	} {
		if got := code.Severity(); got != want {
			t.Errorf("%s has the severity %s, want %s", code, got, want)
		}
	}
}

func TestCheckSaysWhatWasMeant(t *testing.T) {
	if err := Check("polling", OfTraffic); err != nil {
		t.Error(err)
	}
	for name, want := range map[string]string{
		"bad-wildcrd": "did you mean bad-wildcard?",
		"polling":     `there is no finding "polling"; there are: missing-dead-letter-exchange, dead-letters-dropped`,
	} {
		if err := Check(name, OfTopology); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
