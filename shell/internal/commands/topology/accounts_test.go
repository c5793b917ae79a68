package topology_test

import (
	"fmt"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// checkPermissions holds for the engine and for RabbitMQ alike.
func checkPermissions(t *testing.T, args ...string) {
	t.Helper()
	const setUp = "user set app${run} password=hunter2\ndefer user delete app${run}\nexchange declare orders topic\nqueue declare theirs\n" +
		"permission set app${run} 'configure=^own' 'write=^own|^orders$' 'read=^own|^orders$'\n" +
		"permission set app${run} --topic orders 'write=^eu' 'read=^us'\n"
	shelltest.Run(setUp+"users\npermissions\nexplain orders eu.x --as app${run}\nexplain orders us.x --as app${run}\nexplain /queue/theirs --as app${run}", args...).
		Want(t, 0, "keys of orders", "may publish it", "their topic permission to write is ^eu", "their write permission is '^own|^orders$'").Lacks(t, "hunter2")
	script := setUp + "connect app\n@app CONNECT login:app${run} passcode:hunter2\nuse app\nqueue declare own\nbind orders own us.*\nsend /exchange/orders/eu.x hi\n"
	for step, refusal := range map[string]string{
		"queue declare other":                           "configure access to queue 'other'",
		"queue declare own2 x-dead-letter-exchange=dlx": "write access to exchange 'dlx'",
		"exchange delete orders":                        "configure access to exchange 'orders'",
		"bind orders theirs us.*":                       "write access to queue 'theirs'",
		"bind orders own eu.*":                          "read access to topic 'eu.*' in exchange 'orders'",
		"subscribe /amq/queue/theirs":                   "read access to queue 'theirs'",
		"queue purge theirs":                            "read access to queue 'theirs'",
		"send /amq/queue/theirs hi":                     "write access to exchange 'amq.default'",
		"send /exchange/orders/us.x hi":                 "write access to topic 'us.x' in exchange 'orders'",
	} {
		script += fmt.Sprintf("%s\nexpect error %q\n", step, refusal)
	}
	shelltest.Run(script+"disconnect app", args...).Want(t, 0)
}

func TestPermissions(t *testing.T) {
	checkPermissions(t)
	shelltest.Run("user set a password=b\npermission set a write=.*\nsend /topic/t x\npermission delete a\nCONNECT login:a passcode:b").Want(t, 3, "access to vhost '/' refused")
	shelltest.Run("user set a hunter2").Want(t, 2).Lacks(t, "hunter2")
	shelltest.Run("user delete guest", "--read-only").Want(t, 3, "read-only")
	shelltest.Run("user delete guest\nconnect other\n@other send q x").Want(t, 0)
}

func TestPermissionsThroughTheEnginesAPI(t *testing.T) {
	checkPermissions(t, shelltest.ServeWithAPI(t, "")...)
}
