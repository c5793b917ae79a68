package lazy

import "testing"

func TestAPatternIsCompiledOnce(t *testing.T) {
	digits := Regexp(`^\d+$`)
	first := digits()
	if first != digits() || !first.MatchString("42") || first.MatchString("4x") {
		t.Errorf("got %p and then %p, for %v", first, digits(), first)
	}
}

func TestAMalformedPatternPanicsOnlyWhenItIsUsed(t *testing.T) {
	malformed := Regexp("(")
	defer func() {
		if recover() == nil {
			t.Error("it did not panic")
		}
	}()
	malformed()
}
