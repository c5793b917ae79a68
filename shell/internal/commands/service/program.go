package service

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/program"
)

// This file has what exec and start share.

var programParams = params.Params{params.Required("PROGRAM", params.File), params.Remaining("ARGUMENT", params.Text)}

var programFlags = params.Params{
	{Name: "env", Kind: params.Variable, Repeated: true, Help: "add a variable to its environment"},
	params.Flag("dir", params.File, "run it in this folder, and not in the script's"),
}

const programDetail = "The step's flags come before PROGRAM, and each word after that is one argument, which no shell sees. " +
	"Its environment has the broker's URLs, as with serve -- COMMAND."

// loadProgram finds a missing program before the first step. A file may yet be made by an earlier program.
func loadProgram(st *interp.Step) error {
	name, literal := st.Call.Literal("PROGRAM")
	if literal && program.IsPath(name) {
		st.Reads(st.Path(name))
	}
	if !literal || program.IsPath(name) && st.MayFindNewFiles {
		return nil
	}
	_, err := program.Find(name, st.Path("."))
	return err
}

// launch starts the step's program. If stderr is nil, both streams go to stdout.
func launch(call *interp.Call, s *interp.Session, stdout, stderr io.Writer) (*program.Program, error) {
	name := call.Text("PROGRAM")
	path, err := program.Find(name, call.Path("."))
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	spec := program.Spec{
		Path: path, Args: append([]string{name}, call.Texts("ARGUMENT")...), Dir: call.Path("."), Stdout: stdout, Stderr: stderr,
	}
	if program.IsPath(name) {
		spec.Args[0] = path // Some programs find their own files by it, and the working folder may be another.
	}
	if call.Has("dir") {
		spec.Dir = call.Path(call.Text("dir"))
		if found, err := os.Stat(spec.Dir); err != nil || !found.IsDir() {
			return nil, fail.Usage("--dir: there is no folder %s", spec.Dir)
		}
	}
	if spec.Env, err = environmentOf(call); err != nil {
		return nil, err
	}
	started, err := s.Env.Programs.Start(spec)
	if err != nil {
		return nil, fail.Usage("%s cannot be started: %w", name, whyNotStarted(err))
	}
	return started, nil
}

func environmentOf(call *interp.Call) ([]string, error) {
	urls, err := call.Hub.Outside().BrokerURLs(call.Conn.Target, call.Conn.Vhost())
	if err != nil {
		return nil, err
	}
	variables := urls.Environment()
	// Python holds back what it prints to a pipe, so --ready would not see it, and it would be lost when the service is stopped.
	if _, set := os.LookupEnv("PYTHONUNBUFFERED"); !set {
		variables = append(variables, "PYTHONUNBUFFERED=1")
	}
	for _, v := range call.Values("env") {
		if v.Name == "" || strings.Contains(v.Name, "=") {
			return nil, fail.Usage("--env: %q cannot be the name of a variable", v.Name)
		}
		variables = append(variables, v.Name+"="+v.Text)
	}
	return variables, nil
}

// whyNotStarted explains the system's errors, which mislead once the file is known to exist.
func whyNotStarted(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the interpreter or the loader that it names is missing")
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it is no program for this machine; a script needs a #! line")
	case errors.Is(err, syscall.EINVAL):
		return fmt.Errorf("%w; an argument cannot hold a NUL", err)
	}
	return err
}
