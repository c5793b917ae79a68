// Package commands assembles the command table from its subpackages, which hold the entries and their handlers.
package commands

import (
	"slices"

	"stompsh/shell/internal/commands/arrived"
	"stompsh/shell/internal/commands/bulk"
	"stompsh/shell/internal/commands/diagnose"
	"stompsh/shell/internal/commands/expect"
	"stompsh/shell/internal/commands/flow"
	"stompsh/shell/internal/commands/look"
	"stompsh/shell/internal/commands/messages"
	"stompsh/shell/internal/commands/serve"
	"stompsh/shell/internal/commands/service"
	"stompsh/shell/internal/commands/topology"
	"stompsh/shell/internal/session/interp"
)

// Table returns every command, in the order of help.
func Table() *interp.Table {
	table := &interp.Table{
		Groups: []interp.Group{
			{Title: "Messages", Entries: slices.Concat(messages.Commands(), arrived.Commands(), bulk.Commands())},
			{Title: "Topology", Entries: topology.Commands()},
			{Title: "Looking", Entries: look.Commands()},
			{Title: "Diagnosing", Entries: append(diagnose.Commands(), serve.Proxy())},
			{Title: "Expectations", Entries: expect.Commands()},
			{Title: "Services", Entries: service.Commands(), ScriptOnly: true},
			{Title: "Flow", Entries: slices.Concat(flow.Commands(), messages.TransactionCommands(), serve.Commands(), serve.ClassCommands()), ScriptOnly: true},
		},
		Families: map[string]string{
			"exchange":   "Declare or delete an exchange",
			"queue":      "Declare, show, pause, purge or delete a queue",
			"policy":     "Set or delete a policy",
			"vhost":      "Make, enter or delete a vhost",
			"user":       "Make, change or delete a user",
			"permission": "Set or delete what a user may do",
			"connection": "Close another client's connection",
			"expect":     "Check something, and fail if it does not hold",
		},
		// A command that deletes, purges or moves has no alias, so that a slip does not run it.
		Aliases: map[string]string{
			"?":        "help",
			"ls":       "queues",
			"pub":      "send",
			"publish":  "send",
			"quit":     "exit",
			"rollback": "abort",
			"sub":      "subscribe",
			"subs":     "subscriptions",
			"unsub":    "unsubscribe",
			"vars":     "variables",
		},
		OtherNames: map[string]string{
			"consume": "subscribe",
			"wait":    "sleep",
			"get":     "peek",
			"list":    "queues, exchanges or bindings",
			"purge":   "queue purge",
			"declare": "queue declare or exchange declare",
			"delete":  "queue delete or exchange delete",
			"learn":   "help learn",
		},
		RunFrame: messages.RunFrame,
	}
	table.AddGuardFlags()
	return table
}
