package expect

import (
	"context"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/session/match/golden"
	"stompsh/shell/internal/session/match/schema"
)

// fileFlags compare a body with a file. A command that has them calls checkSnapshotFlags and loadFiles.
var fileFlags = params.Params{
	params.Flag("schema", params.File, "the body fits the JSON Schema in this file"),
	params.Flag("snapshot", params.File, "the whole body is as in this file, which stompsh test --update writes"),
	{Name: "ignore", Kind: "PATH", Repeated: true, Help: "in the snapshot, any value will do at this path, such as items.*.id"},
}

func loadFiles(st *interp.Step) (err error) {
	if file, literal := st.Call.Literal("snapshot"); literal {
		if _, err := golden.Load(st.Path(file), nil); err != nil {
			return err
		}
	}
	if file, literal := st.Call.Literal("schema"); literal {
		st.Schema, err = schema.Load(st.Path(file))
	}
	return err
}

// conditions are all that a step asks of a message.
type conditions struct {
	filter   *match.Filter
	snapshot *snapshotCheck
}

// conditionsOf is for a step that has interp.CodecFlags too.
func conditionsOf(ctx context.Context, call *interp.Call, parse match.Parser) (conditions, error) {
	codec, err := call.Codec(ctx)
	if err != nil {
		return conditions{}, err
	}
	return withFiles(call, parse(call.Args, codec))
}

// withFiles adds what a step states with fileFlags.
func withFiles(call *interp.Call, filter *match.Filter) (_ conditions, err error) {
	if call.Has("schema") {
		loaded := call.Loaded().Schema
		if loaded == nil {
			if loaded, err = schema.Load(call.Path(call.Text("schema"))); err != nil {
				return conditions{}, err
			}
		}
		filter.Require(loaded)
	}
	snapshot, err := snapshotOf(call, filter)
	return conditions{filter, snapshot}, err
}

// hasAny reports whether a call has one of the flags.
func hasAny(has func(name string) bool, flags params.Params) bool {
	for _, flag := range flags {
		if has(flag.Name) {
			return true
		}
	}
	return false
}
