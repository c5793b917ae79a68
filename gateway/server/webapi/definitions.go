package webapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/definitions"
)

func definitionsRoutes() []route {
	return []route{
		{"GET definitions", broker.Administrator, getDefinitions},
		{"GET definitions/{vhost}", broker.Administrator, getDefinitions},
		{"POST definitions", broker.Administrator, postDefinitions},
		{"POST definitions/{vhost}", broker.Administrator, postDefinitions},
	}
}

func getDefinitions(r *request) error {
	all, err := r.export()
	if err != nil {
		return badRequest("vhost_not_found")
	}
	file := definitions.NewFile(all)
	out := startJSON(r.writer, http.StatusOK)
	out.text("{")
	out.inside(r.release())
	if file.Metadata != nil {
		out.text(`,"metadata":`)
		out.write(encode(file.Metadata))
	}
	if _, oneVhost := r.values["vhost"]; !oneVhost {
		accounts := r.accounts()
		writeSection(out, "users", accounts.Users)
		writeSection(out, "vhosts", file.Vhosts)
		writeSection(out, "permissions", accounts.Permissions)
		writeSection(out, "topic_permissions", accounts.TopicPermissions)
		writeSection(out, "global_parameters", r.globalParameters())
	}
	writeSection(out, "parameters", file.Parameters)
	writeSection(out, "policies", file.Policies)
	writeSection(out, "exchanges", file.Exchanges)
	writeSection(out, "queues", file.Queues)
	writeSection(out, "bindings", file.Bindings)
	out.text("}\n")
	return nil
}

// export returns the definitions of the path's vhost or, if it names none, of all.
func (r *request) export() ([]*broker.Definitions, error) {
	if _, oneVhost := r.values["vhost"]; oneVhost {
		return r.vhost().Export(r.Context(), false)
	}
	// Any vhost's view can export them all, but that vhost must exist.
	names := r.engine.VhostNames()
	if len(names) == 0 {
		return nil, nil
	}
	return r.engine.View(names[0]).Export(r.Context(), true)
}

// writeSection adds a list to an object that already has a field.
func writeSection[T any](out *jsonStream, name string, entries []T) {
	out.text(`,"` + name + `":`)
	out.list(len(entries), func(i int) json.RawMessage { return encode(entries[i]) })
}

func postDefinitions(r *request) error {
	if _, oneVhost := r.values["vhost"]; oneVhost && !r.vhostExists() {
		return badRequest("vhost_not_found")
	}
	return r.withBody(min(maxBody, r.memoryBudget()/2), r.importBody)
}

func (r *request) importBody() error {
	all, accounts, err := r.parseDefinitions()
	if err != nil {
		return err
	}
	globals, err := r.parseGlobalParameters()
	if err != nil {
		return err
	}
	if err := r.checkImport(all, accounts); err != nil {
		return err
	}
	remarks, importErr := r.vhost().Import(r.Context(), all)
	// An import that only left out some entries still takes the accounts. One that failed does not.
	if importErr != nil && !errors.Is(importErr, definitions.ErrLeftOut) {
		return importFailure(remarks, importErr)
	}
	if err := r.engine.SetAccounts(r.Context(), accounts); err != nil {
		return importFailure(remarks, err)
	}
	if err := r.engine.SetGlobalParameters(globals...); err != nil {
		return importFailure(remarks, err)
	}
	if importErr != nil {
		return importFailure(remarks, importErr)
	}
	return r.done(false, nil)
}

// checkImport refuses, before anything changes, patterns that are too large and parameters that the engine does
// not keep. The engine's import only remarks on those parameters, and a success has no room for remarks.
func (r *request) checkImport(all []*broker.Definitions, accounts broker.Accounts) error {
	patterns := patternsOf(accounts)
	for _, d := range all {
		for _, p := range d.Policies {
			patterns = append(patterns, p.Pattern)
		}
		for _, p := range d.Parameters {
			if err := engine.CheckParameter(p); err != nil {
				return err
			}
		}
	}
	return r.checkPatterns(patterns...)
}

// parseGlobalParameters reads those of the body, unless the path names a vhost.
func (r *request) parseGlobalParameters() ([]broker.Parameter, error) {
	if _, oneVhost := r.values["vhost"]; oneVhost {
		return nil, nil
	}
	all, err := definitions.ParseGlobalParameters(r.body)
	if err != nil {
		return nil, badRequest(err.Error())
	}
	for _, p := range all {
		if err := engine.CheckGlobalParameter(p); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// parseDefinitions reads the body. If the path names a vhost, all the topology goes there, and accounts are ignored.
func (r *request) parseDefinitions() ([]*broker.Definitions, broker.Accounts, error) {
	var none broker.Accounts
	if !utf8.Valid(r.body) {
		return nil, none, errNotJSON
	}
	if err := r.checkDefinitionsSize(); err != nil {
		return nil, none, err
	}
	all, err := definitions.Parse(r.body)
	if err != nil && !errors.Is(err, broker.ErrNoTopology) {
		return nil, none, badRequest(err.Error())
	}
	if _, oneVhost := r.values["vhost"]; oneVhost {
		for _, d := range all {
			d.Vhost.Name = ""
			d.VhostMustExist = false
		}
		return all, none, nil
	}
	for _, d := range all {
		if err := checkVhostName(d.Vhost.Name); err != nil {
			return nil, none, err
		}
	}
	accounts, err := definitions.ParseAccounts(r.body)
	if err != nil {
		return nil, none, badRequest(err.Error())
	}
	return all, accounts, nil
}

func importFailure(remarks []string, err error) error {
	const maxRemarks = 100
	if more := len(remarks) - maxRemarks; more > 0 {
		remarks = append(remarks[:maxRemarks], fmt.Sprintf("and %d more", more))
	}
	return badRequest(strings.Join(append(remarks, err.Error()), "; "))
}
