package engine

import (
	"cmp"
	"errors"
	"regexp/syntax"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

// Rehearsal describes a broker, so that an import into it can be tried out.
type Rehearsal struct {
	Release broker.Release
	// ExchangeTypes are all those that the broker has. If they are nil, it may have any well-known plugin.
	ExchangeTypes []broker.ExchangeType
	// Vhosts and Users are what the broker holds already.
	Vhosts []*broker.Definitions
	Users  []broker.User
}

// Import puts definitions and accounts through the import of a scratch engine, and returns what the
// broker would not take as written. It says nothing of a policy's pattern that the engine cannot judge.
func (r Rehearsal) Import(all []*broker.Definitions, accounts broker.Accounts) []broker.Remark {
	e := New(Options{StopClock: true})
	defer func() { _ = e.Close() }() // It has no disk to fail on.
	e.flavor = flavorOf(r.Release)
	e.lock()
	defer e.unlock()
	for _, u := range r.Users {
		e.putUser(u)
	}
	for _, d := range r.Vhosts {
		existing := &importer{vhost: e.addVhost(cmp.Or(d.Vhost.Name, "/"))}
		existing.load(d)
	}
	var outcomes []broker.Remark
	for _, d := range all {
		name := cmp.Or(d.Vhost.Name, "/")
		isMissing := d.VhostMustExist && e.vhosts[name] == nil
		im := &importer{vhost: e.addVhost(name), exchangeTypes: r.ExchangeTypes}
		entry := broker.Entry{Kind: broker.KindVhost, Name: name}
		if isMissing {
			im.record(entry, broker.EntryRefused, definitions.MissingVhost(name))
		}
		if d.Limits == nil {
			im.record(entry, broker.EntryRefused, im.checkImportedQueues(d.Queues))
		}
		im.load(d)
		for _, outcome := range slices.Concat(d.Remarks, im.outcomes) {
			outcome.Vhost = d.Vhost.Name
			outcomes = append(outcomes, outcome)
		}
	}
	return append(outcomes, e.rehearseAccounts(accounts)...)
}

// rehearseAccounts tries the entries one by one only if one is at fault, since each try weighs all the accounts.
func (e *Engine) rehearseAccounts(all broker.Accounts) (outcomes []broker.Remark) {
	if e.setAccounts(all) == nil {
		return nil
	}
	try := func(kind broker.Kind, name, vhost string, one broker.Accounts) {
		if err := e.setAccounts(one); err != nil {
			outcome := remarkOn(broker.Entry{Kind: kind, Name: name}, broker.EntryRefused, err)
			outcome.Vhost = vhost
			outcomes = append(outcomes, outcome)
		}
	}
	for _, u := range all.Users {
		try(broker.KindUser, u.Name, "", broker.Accounts{Users: []broker.User{u}})
	}
	for _, p := range all.Permissions {
		try(broker.KindPermission, p.User, p.Vhost, broker.Accounts{Permissions: []broker.Permission{p}})
	}
	for _, p := range all.TopicPermissions {
		try(broker.KindTopicPermission, p.User, p.Vhost, broker.Accounts{TopicPermissions: []broker.TopicPermission{p}})
	}
	return outcomes
}

func remarkOn(entry broker.Entry, fate broker.Fate, err error) broker.Remark {
	remark := broker.Remark{Entry: entry, Fate: fate, Reason: err.Error()}
	if refusal, ok := errors.AsType[*broker.Refusal](err); ok {
		remark.Code = refusal.Code
		remark.Reason = refusal.Reason
	}
	return remark
}

// The rest of this file says what the real broker does with an entry, where the engine's own import is more lenient.

func (f *flavor) release() broker.Release {
	return broker.Release{LavinMQ: f.product == lavinMQ.product, Version: f.version}
}

// pluginExchanges are the types that well-known plugins add to RabbitMQ.
var pluginExchanges = []broker.ExchangeType{
	consistentHash, random, modulusHash, delayedMessage, federationUpstream,
	"x-recent-history", "x-jms-topic", "x-lvc", "x-rtopic", "x-message-deduplication", "x-management",
}

// federationUpstream is a type that RabbitMQ does not list, even where it has it.
const federationUpstream broker.ExchangeType = "x-federation-upstream"

// checkExchangeType refuses a type that the broker cannot have, or is known to lack.
func (im *importer) checkExchangeType(kind broker.ExchangeType) error {
	f := im.engine.flavor
	isPlugin := !f.release().LavinMQ && slices.Contains(pluginExchanges, kind)
	isListed := slices.Contains(im.exchangeTypes, kind)
	switch {
	case isListed:
		return nil
	case kind == delayedMessage && f.release().Since("4.3.0"):
		return broker.Refuse(broker.PreconditionFailed, "the plugin for exchange type '%s' is archived, and has no release for 4.3; "+
			"use a queue with a TTL and a dead-letter exchange, or a quorum queue's delayed retries", kind)
	case isPlugin && im.exchangeTypes != nil && kind != federationUpstream:
		return broker.Refuse(broker.PreconditionFailed, "exchange type '%s' needs a plugin that this broker has not enabled", kind)
	case isPlugin, f.has(kind), f.newMatcher(broker.Exchange{Type: kind}) != nil:
		return nil
	}
	return broker.Refuse(broker.PreconditionFailed,
		"invalid exchange type '%s'; it is direct, fanout, topic, headers or that of a plugin", kind)
}

// recordQueue notes how an import ends for a queue whose declare has failed, with all that the release objects to.
// RabbitMQ's import stops at a bad argument, and overlooks a declare that fails for any other reason.
func (im *importer) recordQueue(entry broker.Entry, q broker.Queue, failure error) {
	f := im.engine.flavor
	declared, typeErr := im.typeOf(q, "")
	kind := f.kindOf(declared)
	badArgument := cmp.Or(q.Check(), typeErr, f.checkValues(q.Arguments, kind, ""), f.checkKind(q.Arguments, kind, ""))
	if badArgument != nil || f.release().LavinMQ {
		im.record(entry, broker.EntryRefused, failure)
		return
	}
	earlier := len(im.outcomes)
	for _, objection := range (broker.QueueInfo{Queue: q, Type: kind}).Objections43() {
		fate := broker.EntryLeftOut
		if objection.Code == broker.PreconditionFailed {
			fate = broker.EntryRefused
		}
		im.record(entry, fate, f.refuseObjections([]broker.Objection{objection}))
	}
	if len(im.outcomes) == earlier {
		im.record(entry, broker.EntryLeftOut, failure)
	}
}

// checkForNull refuses an argument that AMQP could carry, but that RabbitMQ does not read from JSON.
func (f *flavor) checkForNull(arguments broker.Table) error {
	for _, field := range arguments {
		if _, isNull := field.Value.(broker.Void); isNull && !f.release().LavinMQ {
			return broker.Refuse(broker.PreconditionFailed, "its argument '%s' is null; remove it", field.Name)
		}
	}
	return nil
}

// requiredFields are those without which the plugins refuse their parameters.
var requiredFields = map[string][]string{
	broker.Shovel:             {"src-uri", "dest-uri"},
	broker.FederationUpstream: {"uri"},
}

// checkPluginParameter is CheckParameter for a broker that runs shovels and federation links.
func checkPluginParameter(p broker.Parameter) error {
	fields, _ := p.Value.(broker.Table)
	required, isOfPlugin := requiredFields[p.Component]
	if !isOfPlugin {
		return CheckParameter(p)
	}
	for _, name := range required {
		if fields.Get(name) == nil {
			return broker.Refuse(broker.PreconditionFailed, "it has no %s", name)
		}
	}
	return nil
}

// isMalformed reports whether a pattern has a mistake in any dialect. One that merely
// fails to compile here may use a part of PCRE that the engine lacks.
func isMalformed(pattern string) bool {
	_, err := syntax.Parse(pattern, syntax.Perl)
	mistake, found := errors.AsType[*syntax.Error](err)
	certain := []syntax.ErrorCode{
		syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket,
		syntax.ErrMissingRepeatArgument, syntax.ErrTrailingBackslash,
	}
	return found && slices.Contains(certain, mistake.Code) && !strings.Contains(pattern, "(*") // That starts a verb.
}
