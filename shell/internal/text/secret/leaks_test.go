//go:build !windows

package secret_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/shelltest"
)

// planted is the secret. Any output that has its start, or its end, has leaked it.
const planted = "Zq7xW2kPv9uT4mB8cRy3"

func wantNoLeak(t *testing.T, where, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if strings.Contains(line, planted[:6]) || strings.Contains(line, planted[len(planted)-6:]) {
			t.Errorf("the secret is in %s: %s", where, line)
		}
	}
}

// place is one way to give the shell a secret. In each field, SECRET stands for it, and AMQP, STOMP, WS and API for the
// host and port of a broker on which it is the password of the user app.
type place struct {
	env, args []string
	// files holds names, each followed by its text.
	files []string
	steps string
}

const configFile = "config/stompsh/config.toml"

var places = map[string]place{
	"-b over AMQP":           {args: []string{"-b", "amqp://app:SECRET@AMQP"}},
	"-b over STOMP":          {args: []string{"-b", "stomp://app:SECRET@STOMP"}},
	"-b over WebSocket":      {args: []string{"-b", "ws://app:SECRET@WS/ws"}},
	"STOMPSH_BROKER":         {env: []string{"STOMPSH_BROKER=amqp://app:SECRET@AMQP"}},
	"STOMPSH_PASSWORD":       {env: []string{"STOMPSH_PASSWORD=SECRET"}, args: []string{"-b", "stomp://app@STOMP"}},
	"a password file":        {files: []string{"pw", "SECRET\n"}, args: []string{"-b", "amqp://app@AMQP", "--password-file", "pw"}},
	"--api":                  {args: []string{"-b", "amqp://AMQP", "--api", "http://app:SECRET@API"}, steps: "queues"},
	"STOMPSH_API":            {env: []string{"STOMPSH_API=http://app:SECRET@API"}, args: []string{"-b", "amqp://AMQP"}},
	"a WebSocket query":      {args: []string{"-b", "ws://WS/ws?ticket=SECRET"}},
	"--http-header":          {args: []string{"-b", "ws://WS/ws", "--http-header", "Cookie: a=b; session=SECRET"}},
	"--connect-header":       {args: []string{"-b", "stomp://STOMP", "--connect-header", "Authorization:Bearer SECRET"}},
	"STOMPSH_CONNECT_HEADER": {env: []string{"STOMPSH_CONNECT_HEADER=x-access-key:SECRET"}, args: []string{"-b", "stomp://STOMP"}},
	"a named broker's URL":   {files: []string{configFile, "[brokers.b]\nurl = 'amqp://app:SECRET@AMQP'"}, args: []string{"-b", "b"}},
	"password_env": {
		env: []string{"X=SECRET"}, files: []string{configFile, "[brokers.b]\nurl = 'amqp://app@AMQP'\npassword_env = 'X'"}, steps: "connect c b",
	},
	"--var":                    {args: []string{"--var", "private_key=SECRET"}},
	"set":                      {steps: "set jwt SECRET\necho ${jwt}"},
	"set from a variable":      {env: []string{"X=SECRET"}, steps: "set db_pass ${env.X}"},
	"a secret's env name":      {env: []string{"API_TOKEN=SECRET"}, steps: "echo ${env.API_TOKEN}"},
	"for":                      {steps: "for token in SECRET\necho ${token}\nend"},
	"a table of cases":         {files: []string{"c.json", `[{"password":"SECRET"}]`}, steps: "for c --file c.json\necho ${c}\nend"},
	"source":                   {files: []string{"s.stomp", "echo ${token}"}, steps: "source s.stomp token=SECRET"},
	"connect":                  {steps: "connect c amqp://app:SECRET@AMQP"},
	"connect by a variable":    {env: []string{"X=amqp://app:SECRET@AMQP"}, steps: "connect c ${env.X}"},
	"connect with a query":     {steps: "connect c 'ws://WS/ws?access_token=SECRET'"},
	"a CONNECT on a line":      {args: []string{"-b", "stomp://STOMP"}, steps: "CONNECT login:app passcode:SECRET"},
	"a CONNECT block":          {args: []string{"-b", "amqp://AMQP"}, steps: "CONNECT\nlogin:app\npasscode:SECRET\n\n^@"},
	"a CONNECT's variable":     {env: []string{"X=SECRET"}, args: []string{"-b", "stomp://STOMP"}, steps: "CONNECT login:app passcode:${env.X}"},
	"a header":                 {steps: "send /topic/h x -H 'authorization:Bearer SECRET' -H x-access-key:SECRET"},
	"a header from a variable": {env: []string{"X=SECRET"}, steps: `send /topic/h x -H "authorization:Bearer ${env.X}"`},
	"a header of a frame":      {steps: "SEND\ndestination:/topic/h\nprivate_key:SECRET\n\nx\n^@"},
	"a URL in a header":        {steps: "send /topic/h x -H db:postgres://u:SECRET@db/x"},
	"a field of a body":        {steps: `send /topic/h '{"password":"SECRET"}'`},
	"user set":                 {steps: "user set u password=SECRET\nusers"},
	"listen --user":            {env: []string{"STOMPSH_PASSWORD=SECRET"}, steps: "listen --stomp 0 --user u"},
	"listen --class":           {env: []string{"STOMPSH_PASSWORD=SECRET"}, steps: "listen --stomp 0 --class\nclass"},
	"proxy":                    {steps: "proxy 0 stomp://app:SECRET@STOMP"},
}

// brokerWithPlantedUser starts a broker, and returns what fills in a place.
func brokerWithPlantedUser(t *testing.T) *strings.Replacer {
	script := filepath.Join(t.TempDir(), "init.stomp")
	shelltest.Write(t, script, "user set app tags=administrator password="+planted+"\npermission set app configure=.* write=.* read=.*")
	cmd := exec.Command("stompsh", "serve", "--stomp", "0", "--amqp", "0", "--ws", "0", "--http", "0", "--init", script)
	out := shelltest.Start(t, cmd)
	pairs := []string{"STOMPSH", "STOMPSH", "_API", "_API", "API_", "API_", "SECRET", planted}
	for range 4 {
		scheme, rest, _ := strings.Cut(strings.TrimPrefix(shelltest.OrFatal(out.ReadString('\n'))(t), "listening on "), "://")
		host, _, _ := strings.Cut(strings.TrimSpace(rest), "/")
		pairs = append(pairs, strings.ToUpper(strings.Replace(scheme, "http", "api", 1)), host)
	}
	return strings.NewReplacer(pairs...)
}

// plant sets a place up in a new folder, and returns its arguments and steps.
func (p place) plant(t *testing.T, fill *strings.Replacer) (args []string, steps string) {
	shelltest.InFolder(t, "body", strings.Repeat("x", 390)+" "+planted, "short", "it is "+planted)
	t.Setenv("XDG_CONFIG_HOME", shelltest.OrFatal(filepath.Abs("config"))(t))
	if err := os.MkdirAll(filepath.Dir(configFile), 0o700); err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(p.files); i += 2 {
		shelltest.Write(t, p.files[i], fill.Replace(p.files[i+1]))
	}
	for _, pair := range p.env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, fill.Replace(value))
	}
	for _, arg := range p.args {
		args = append(args, fill.Replace(arg))
	}
	return args, "trace on\n" + fill.Replace(p.steps) + "\n"
}

// comesBack has the secret turn up where no name or place gives it away: in bodies, one of which is shortened in the middle of it.
const comesBack = `subscribe /topic/back
send /topic/back --file body
expect message
send /topic/back --file short
expect message
show
`

const thenFails = "send /topic/back --file short\nexpect message --body other --within 100ms\n"

func TestNoOutputHasAPlantedSecret(t *testing.T) {
	fill := brokerWithPlantedUser(t)
	for name, p := range places {
		t.Run(name, func(t *testing.T) {
			args, steps := p.plant(t, fill)
			run := func(words ...string) shelltest.Result { return shelltest.Run("", slices.Concat(words, args)...) }
			shelltest.Write(t, "saves.stomp", steps+comesBack+"save saved.stomp --overwrite\n"+thenFails)
			shelltest.Write(t, "fails.stomp", steps+comesBack+thenFails)

			wantNoLeak(t, "the text", run("run", "saves.stomp").Want(t, 1, "it is ***").Text)
			asJSON := run("run", "saves.stomp", "-o", "json").Want(t, 1, "it is ***").Text
			wantNoLeak(t, "the JSON", asJSON)
			for line := range strings.Lines(asJSON) {
				if !json.Valid([]byte(line)) {
					t.Errorf("masking broke this JSON: %s", line)
				}
			}
			wantNoLeak(t, "the verdict", run("test", "fails.stomp", "--junit", "report.xml").Want(t, 1).Text)
			wantNoLeak(t, "the report", shelltest.Read(t, "report.xml"))

			saved := shelltest.Read(t, "saved.stomp")
			wantNoLeak(t, "the saved script", saved)
			// Each variable stands for the secret, or for a whole header that has it.
			t.Setenv("STOMPSH_SECRET", planted)
			if strings.Contains(p.steps, "Bearer SECRET") {
				t.Setenv("STOMPSH_SECRET", "Bearer "+planted)
				t.Setenv("STOMPSH_SECRET_2", planted)
			}
			if strings.Contains(saved, "STOMPSH_SECRET") && !strings.HasPrefix(saved, "# This script takes its passwords from the environment") {
				t.Errorf("the script does not say what it needs:\n%s", saved)
			}
			wantNoLeak(t, "the saved script's output", run("run", "saved.stomp").Want(t, 0, "it is ***").Text)
		})
	}
}

func TestTheHistoryHasNoPlantedSecret(t *testing.T) {
	fill := brokerWithPlantedUser(t)
	for name, p := range places {
		// A terminal of these tests takes an argument with = for a variable, and the prompt has no blocks.
		if strings.Contains(fmt.Sprint(p.args), "=") || strings.HasPrefix(p.steps, "for ") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			args, steps := p.plant(t, fill)
			v := shelltest.OpenTerminal(t, 200, 50, append(args, "XDG_CONFIG_HOME="+os.Getenv("XDG_CONFIG_HOME"))...).Shows("main@")
			v.Types(strings.ReplaceAll(steps, "\n", "\r") + "echo again " + planted + "\r").Shows("again ***")
			v.Types("exit\r").Exits(0)
			wantNoLeak(t, "the history", shelltest.Read(t, "config/stompsh/history"))
			if mode := shelltest.ModeOf(t, "config/stompsh/history"); mode != 0o600 {
				t.Errorf("the history has mode %v", mode)
			}
		})
	}
}

// withEachWordReplaced returns a command's example once for each of its words and flags, with a value in that place.
func withEachWordReplaced(e *interp.Entry, value string) (scripts []string) {
	at := slices.IndexFunc(e.Examples, func(line string) bool { return strings.HasPrefix(line, e.Name) })
	if at < 0 {
		return nil
	}
	with := func(line string) string {
		lines := slices.Concat(e.Examples[:at], []string{line}, e.Examples[at+1:])
		for i, line := range lines {
			words := strings.Fields(line + " -")
			if waits := table.Find(words[0] + " " + words[1]); waits != nil && waits.Declares("within") && !slices.Contains(words, "--within") {
				lines[i] += " --within 1ms"
			}
		}
		return strings.Join(lines, "\n")
	}
	words := strings.Fields(e.Examples[at])
	for i := len(strings.Fields(e.Name)); i <= len(words); i++ {
		scripts = append(scripts, with(strings.Join(slices.Concat(words[:i], []string{value}, words[min(i+1, len(words)):]), " ")))
	}
	for _, f := range e.Flags {
		pair := map[params.Kind]string{params.Header: "a:", params.Argument: "a=", params.JSONPath: "a=", params.Variable: "a="}
		if f.Kind != params.Switch {
			scripts = append(scripts, with(fmt.Sprint(e.Examples[at], " --", f.Name, " ", pair[f.Kind], value)))
		}
	}
	return scripts
}

func TestNoCommandRepeatsASecret(t *testing.T) {
	url := brokerWithPlantedUser(t).Replace("amqp://nobody:SECRET@AMQP")
	shelltest.InFolder(t)
	for _, g := range table.Groups {
		for _, e := range g.Entries {
			if e.Name == "listen" || e.Name == "proxy" {
				continue // They would take a word for an address to listen on. The places above have them.
			}
			if e.Has(interp.Reaches) {
				continue // They would run a word, or dial it. Their own tests look for leaks.
			}
			for _, format := range []string{"text", "json"}[:shelltest.Rounds(1, 2)] {
				for _, script := range withEachWordReplaced(e, planted) {
					wantNoLeak(t, script, shelltest.Run(script, "run", "-", "-o", format, "--var", "jwt="+planted).Text)
				}
				for _, script := range withEachWordReplaced(e, url) {
					wantNoLeak(t, script, shelltest.Run(script, "run", "-", "-o", format).Text)
				}
			}
		}
	}
}

func TestAMistakeDoesNotRepeatASecret(t *testing.T) {
	shelltest.InFolder(t)
	for _, args := range [][]string{
		{"diff", "amqp://u:SECRET127.0.0.1:1", "embedded"},
		{"diff", "u:SECRET@127.0.0.1:1", "embedded"},
		{"-b", "amqp://u:SECRET#@127.0.0.1:1", "queues"},
		{"-b", "host=127.0.0.1;username=u;password=SECRET", "queues"},
		{"-b", "embedded", "queues", "--password=SECRET"},
		{"-b", "embedded", "send", "q", "x", "--count", "amqp://u:SECRET@h"},
		{"--max-body", "amqp://u:SECRET@h"},
		{"--http-header", "Authorization Bearer SECRET", "-b", "ws://127.0.0.1:1/ws", "queues"},
		{"run", "amqp://u:SECRET@h"},
		{"test", "amqp://u:SECRET@h"},
		{"learn", "1", "--class", "ftp://ann:SECRET@h", "--name", "ann"},
	} {
		for i := range args {
			args[i] = strings.Replace(args[i], "SECRET", planted, 1)
		}
		wantNoLeak(t, fmt.Sprint(args), shelltest.Run("", args...).Want(t, 2).Text)
	}
}

func TestDefinitionsKeepTheirSecrets(t *testing.T) {
	const definitions = `{"vhosts":[{"name":"/"}],"users":[{"name":"u","password":"SECRET","tags":[]},{"name":"v","password_hash":"SECRET","tags":[]}],
		"parameters":[{"vhost":"/","component":"shovel","name":"s","value":
			{"src-uri":"amqp://u:SECRET@h","src-queue":"q","dest-uri":["amqps://h?password=SECRET"],"dest-queue":"r"}},
			{"vhost":"/","component":"federation-upstream","name":"f","value":{"uri":"amqp://u:SECRET@h"}}]}`
	shelltest.InFolder(t, "a.json", strings.ReplaceAll(definitions, "SECRET", planted), "b.json", strings.ReplaceAll(definitions, "SECRET", "b3RoZXI="))
	for _, step := range []string{
		"lint a.json --junit r.xml", "diff a.json b.json", "diff b.json a.json", "diff a.json embedded", "import a.json --dry-run",
		"import a.json --with-users", "import a.json\nexport -",
	} {
		for _, format := range []string{"text", "json"} {
			wantNoLeak(t, step, shelltest.Run(step, "run", "-", "-o", format).Text)
		}
	}
	wantNoLeak(t, "the report", shelltest.Read(t, "r.xml"))
}

func TestWatchingAClientShowsNoSecret(t *testing.T) {
	fill := brokerWithPlantedUser(t)
	const steps = "subscribe /topic/t\nsend /topic/t amqp://u:SECRET@h -H x-access-key:SECRET -H db:postgres://u:SECRET@db/x\nexpect message"
	for _, broker := range []string{"amqp://AMQP", "stomp://STOMP", "ws://WS/ws"} {
		shelltest.InFolder(t)
		w := shelltest.StartWatcher(t, "proxy", "0", "-b", fill.Replace(broker), "--script", "seen.stomp")
		shelltest.Run(fill.Replace(steps), "-b", shelltest.WithLogin(w.URL, "app:"+planted)).Want(t, 0)
		wantNoLeak(t, "the proxy's output", w.Stop().Want(t, 0, "postgres://u:***@db").Text)
		wantNoLeak(t, "the proxy's script", shelltest.Read(t, "seen.stomp"))
		t.Setenv("STOMPSH_SECRET", planted)
		shelltest.Run("", "run", "seen.stomp").Want(t, 0, "postgres://u:***@db")
	}
}

func TestTheBoardShowsNoSecret(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", planted)
	args := shelltest.ServeWithAPI(t, "--user app")
	t.Setenv("STOMPSH_PASSWORD", "")
	login := "app:" + planted
	steps := fmt.Sprintf("queue declare q\nbind amq.headers q private_key=other1 --allow-diversion\n"+
		`send q 'it is %s' -H jwt:other2 -H 'nested:={"a":[{"token":"other3"}]}' -H db:postgres://u:other4@db`, planted)
	shelltest.Run(steps, "-b", shelltest.WithLogin(args[1], login)).Want(t, 0)
	var state shelltest.Result
	for start := time.Now(); !strings.Contains(state.Text, "it is ") || !strings.Contains(state.Text, "private_key"); {
		if time.Since(start) > shelltest.Patience {
			t.Fatal(state.Text)
		}
		state = shelltest.BoardState(t, args[3], login, "/")
	}
	state.Lacks(t, planted, "other1", "other2", "other3", "other4")
	shelltest.BoardMessage(t, args[3], login, "/", 1).Want(t, 200, "jwt: ").Lacks(t, planted, "other1", "other2", "other3", "other4")
}

func TestARecordingKeepsItsBytes(t *testing.T) {
	shelltest.InFolder(t)
	steps := "set jwt " + planted + "\nsend q ${jwt} -H token:${jwt}\ndump q dumped\nsubscribe q --record recorded\nexpect message\nshow --save body"
	wantNoLeak(t, "the text", shelltest.Run(steps).Want(t, 0).Text)
	for file, times := range map[string]int{"dumped": 2, "recorded": 2, "body": 1} {
		if text := shelltest.Read(t, file); strings.Count(text, planted) != times {
			t.Errorf("%s holds %s", file, text)
		}
	}
	fill := brokerWithPlantedUser(t)
	t.Setenv("STOMPSH_API", fill.Replace("http://API"))
	url := fill.Replace("amqp://app:SECRET@AMQP")
	shelltest.Run("", "-b", url, "send", "q", planted, "-H", "token:theirs").Want(t, 0)
	shelltest.Run("", "-b", url, "peek", "q").Want(t, 0).Lacks(t, planted, "theirs")
	shelltest.Run("", "-b", url, "peek", "q", "-o", "json").Want(t, 0, planted, "theirs")
	shelltest.Run("", "-b", url, "peek", "q", "-o", "raw").Want(t, 0, planted)
	shelltest.Run("", "-b", url, "dump", "q", "-").Want(t, 0, planted, "theirs")
}
