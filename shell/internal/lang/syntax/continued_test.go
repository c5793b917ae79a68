package syntax

import (
	"strings"
	"testing"
)

func TestAStepThatPrintsABracketDoesNotCloseAnother(t *testing.T) {
	for _, script := range []string{"echo [\necho ]", "echo {\necho }", "echo [\necho ,"} {
		steps, err := new(Parser).All(strings.NewReader(script))
		if err != nil || len(steps) != 2 {
			t.Errorf("%q gave %d steps and %v, want 2 steps", script, len(steps), err)
		}
	}
}
