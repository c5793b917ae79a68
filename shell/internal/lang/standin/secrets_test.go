package standin

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/secret"
)

func TestAStepMeansTheSameWithoutItsSecrets(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	awkward := rapid.StringOfN(rapid.SampledFrom([]rune(`ab1 '"\$@:=;#é`+"\n")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		password := "hunter" + awkward.Draw(t, "middle") + "2"
		step := rapid.SampledFrom([]string{
			"set jwt " + syntax.Quote(password),
			"send q ${id} -H " + syntax.Quote("token:"+password) + ` -H "cookie:hunter3 ${run}" -H 'api-key:hunter4'`,
			"CONNECT login:a passcode:" + syntax.Quote(password),
		}).Draw(t, "step")
		var secrets Secrets
		replaced := secrets.Replace(step, (*secret.Masker)(nil).FindInStep(step))
		values := map[string]string{}
		for i, value := range secrets.Values {
			values["env."+Variable(i)] = value
		}
		if strings.Contains(replaced, "hunter") || !slices.Equal(expandedWords(replaced, values), expandedWords(step, nil)) {
			t.Fatalf("%s became %s, with %q", step, replaced, values)
		}
	})
}
