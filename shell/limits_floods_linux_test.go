//go:build floods

package shell_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// TestLimitsRefuse gives each limit more than it takes, in a process with little room. It builds
// the real program, because the race detector cannot start under such a limit.
func TestLimitsRefuse(t *testing.T) {
	dir := filepath.Dir(shelltest.BuildProgram(t))
	const mebibyte = `head -c 1048576 /dev/zero | tr '\0' x >big; `
	for why, line := range map[string]string{
		"line is longer than the limit of 16 MiB":   `tr '\0' x </dev/zero | ./stompsh`,
		"script is longer than the limit of 64 MiB": `yes "$(printf %999s)" | ./stompsh`,
		"more than the limit of 1000000 steps":      `yes exit | ./stompsh`,
		"and what it sources":                       `echo exit >w0; for i in 1 2 3 4 5 6 7; do yes "source w$((i-1))" | head >w$i; done; ./stompsh run w7`,
		"nested deeper than the limit of 16":        `for i in $(seq 20); do echo "source d$((i+1))" >d$i; done; ./stompsh run d1`,
		"with its variables expanded":               `(echo set a x; yes 'set a ${a}${a}' | head -99) | ./stompsh`,
		"variables would hold more":                 `(echo set a x; yes 'set a ${a}${a}' | head -23; seq -f 'set b%g ${a}y' 99) | ./stompsh`,
		"larger than the limit of 16 MiB":           `./stompsh send q --file /dev/zero`,
		"larger than the limit of 128 MiB":          `./stompsh import /dev/zero`,
		"larger than the limit of 1 MiB":            `./stompsh -b amqp://127.0.0.1:1 --password-file /dev/zero queues`,
		"memory limit of 1024 MiB":                  `./stompsh send q x --count 99000000`,
		"memory limit of 64 MiB":                    `yes $(printf %09999d) | ./stompsh --max-memory 64MiB send q --lines -`,
		"256 MiB":                                   mebibyte + `printf 'BEGIN transaction:t\nsend q --file big --count 999 -H transaction:t' | ./stompsh`,
		"overflowed the inbox":                      `printf 'subscribe q\nsend q x --count 150000\nexpect message' | ./stompsh`,
		"up to 128 MiB":                             mebibyte + `printf 'subscribe q\nsend q --file big --count 200\nexpect message' | ./stompsh`,
		"the limit is 4194304":                      `./stompsh serve --stomp 0 | { read -r _ _ url; head -c 5000000 /dev/zero | ./stompsh -b $url send q --file -; s=$?; kill $(cat pid); exit $s; }`,
		"100000 words or headers":                   `(printf 'echo '; yes a | head -8000000 | tr '\n' ' ') | ./stompsh`,
		"100000 words":                              `(echo SEND; yes a: | head -20000000) | ./stompsh`,
		"limit of 4000000 values":                   `(printf '{"queues":['; yes '{},' | head -30000000; echo '{}]}') | ./stompsh import -`,
		"longer than the limit of 192 MiB":          `(printf '{"body":"'; tr '\0' x </dev/zero) | ./stompsh replay -`,
		"limit of 1000000 values":                   `(printf '{"stompsh":1,"headers":{"a":['; yes 1, | head -50000000 | tr -d '\n'; echo '1]}}') | ./stompsh replay -`,
		"element 1: it is JSON, but no message":     `(printf '['; yes '{},' | head -50000000 | tr -d '\n'; echo '{}]') | ./stompsh replay -`,
		"more memory than the limit of 256 MiB":     `printf 'send q x\npeek q --where %s' "'\"x\" * 2000000000'" | ./stompsh`,
		"the limit is 255":                          `./stompsh queue declare $(printf %0256d)`,
		"nested deeper than the limit of 64":        `./stompsh send q x -H "a:=$(printf %070d | tr 0 [)$(printf %070d | tr 0 ])"`,
	} {
		t.Run(why, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), shelltest.Patience)
			defer cancel()
			line = strings.Replace(line, "./stompsh serve --stomp 0", `sh -c 'echo $$ >pid; exec ./stompsh serve --stomp 0'`, 1)
			cmd := exec.CommandContext(ctx, "bash", "-c", "ulimit -v 4000000 -f 1000000; exec 2>&1 >/dev/null; "+line)
			cmd.Dir = dir
			cmd.Env = append(cmd.Environ(), "STOMPSH_BROKER=embedded")
			if out, _ := cmd.Output(); !strings.Contains(string(out), why) || cmd.ProcessState.ExitCode() < 1 || strings.Contains(string(out), "goroutine ") {
				t.Fatalf("%v: %.900s", cmd.ProcessState, out)
			}
		})
	}
}
