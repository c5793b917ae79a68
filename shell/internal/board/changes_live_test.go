//go:build live

package board_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"
	"time"

	"stompsh/shell/internal/board"
	"stompsh/shell/internal/commands/commandtest"
)

// followChanges runs the page's own server.js. After each change it compares that scene with a whole one of the same version.
const followChanges = `
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
const [origin] = process.argv.slice(1);
globalThis.location = { origin, pathname: '/' };
const { fetchState } = await import('data:text/javascript,' + encodeURIComponent(readFileSync('page/server.js', 'utf8')));
const whole = async () => (await fetch(origin + '/board/state')).json();
let state = await fetchState('/', 0);
let [seq, compared] = [0, 0];
for (let round = 0; round < 40; round++) {
  await fetch(origin + '/change');
  const before = await whole();
  state = await fetchState('/', state.lastMove);
  state.moves.forEach((move) => assert.equal(move.seq, ++seq));
  assert.equal(state.vhost, '/');
  const again = await fetchState('/', state.lastMove);
  again.moves.forEach((move) => assert.equal(move.seq, ++seq));
  if ((await whole()).version === before.version) {
    assert.deepEqual(state.scene, before.scene);
    assert.ok(again.scene === state.scene, 'an unchanged scene is the same object');
    compared++;
  }
  state = again;
}
assert.ok(compared > 10 && seq > 10, 'too little was compared');
`

func TestLiveThePageAppliesChanges(t *testing.T) {
	commandtest.With(t, "", func(sh *commandtest.Shell) {
		pages, dice := board.New(sh.Hub.Current.Target, nil).Pages(""), rand.New(rand.NewPCG(7, 30))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/change" {
				pages(w, r, administrator)
				return
			}
			for range 8 {
				_ = sh.Try(randomStep(dice))
			}
			time.Sleep(200 * time.Millisecond) // The board is then due to look.
		}))
		defer server.Close()
		if out, err := exec.Command("node", "--input-type=module", "-e", followChanges, server.URL).CombinedOutput(); err != nil {
			t.Fatalf("%v: %.3000s", err, out)
		}
	})
}
