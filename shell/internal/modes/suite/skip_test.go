package suite_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAScriptIsSkippedWhereItsBrokerLacksAFeature(t *testing.T) {
	login := []string{"-b", shelltest.SpringStandIn(t), "--http-header", "Authorization: Bearer s3cret-http", "--connect-header", "token:s3cret-stomp"}
	shelltest.Run("", append(login, "--dialect", "spring", "test", "builtin:smoke/redelivery.stomp")...).
		Want(t, 0, "skip  builtin:smoke/redelivery.stomp: Spring's simple broker does not give a message back", "0 passed, 0 failed")
	shelltest.Run("subscribe /topic/a/**\nsubscribe /topic/*\nexplain /topic/a/b", append(login, "--dialect", "spring")...).
		Want(t, 0, "✓ /topic/a/** (sub-1)", "✗ /topic/* (sub-2)", "cannot be seen")
	shelltest.Run("require selectors\necho reached").Want(t, 0, "does not have selectors").Lacks(t, "reached")
}
