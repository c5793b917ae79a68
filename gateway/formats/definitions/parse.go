// Package definitions reads and writes the topology in RabbitMQ's definitions JSON.
// What belongs to no vhost is read by ParseAccounts and ParseGlobalParameters.
// The values of runtime parameters may hold passwords, so no remark or error quotes one, and Format writes none.
//
// A file is read as RabbitMQ 4.2 reads it: with its defaults, and ignoring the fields that it ignores.
//
// It serves the shell, and may change from release to release.
package definitions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

// ErrLeftOut is the refusal for an import that took only a part of its definitions.
var ErrLeftOut = broker.Refuse(broker.PreconditionFailed,
	"some of the definitions were left out; the rest were imported")

// MissingVhost is the refusal for a file that uses a vhost which it does not list, and which does not exist.
func MissingVhost(name string) error {
	return broker.Refuse(broker.PreconditionFailed,
		"vhost '%s' does not exist, and is not among the file's vhosts; "+
			"list it there, or make it first with: vhost declare", name)
}

// Parse reads the definitions of a whole broker, or of one vhost, which then has no name. If the file
// has mistakes, it returns no definitions and an error that locates the first.
func Parse(text []byte) ([]*broker.Definitions, error) {
	var found mistakes
	all, err := parseTopology(text, &found)
	if err := cmp.Or(err, found.first()); err != nil {
		return nil, err
	}
	return all, nil
}

// parseTopology goes on after a malformed entry. It fails only if there are no entries to read.
func parseTopology(text []byte, found *mistakes) ([]*broker.Definitions, error) {
	// Each value takes many times its bytes once it is parsed. A real file has about six for each queue or binding.
	const maxValues = 4_000_000
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("{")) > maxValues {
		return nil, fmt.Errorf("it has more than the limit of %d values", maxValues)
	}
	p := &parser{byName: map[string]*broker.Definitions{}}
	file, err := readFile(text, found)
	if err != nil {
		return nil, err
	}
	sections := []string{"vhosts", "exchanges", "queues", "bindings", "policies", "parameters"}
	if !slices.ContainsFunc(sections, file.has) {
		return nil, broker.ErrNoTopology
	}
	vhosts := file.list("vhosts")
	exchanges := file.list("exchanges")
	queues := file.list("queues")
	bindings := file.list("bindings")
	policies := file.list("policies")
	parameters := file.list("parameters")

	// The file is of a whole broker if it lists vhosts, or if its entries name theirs. Some releases name
	// the vhost of a policy or a parameter even in a single vhost's file, so those count only when there
	// is nothing else.
	entries := slices.Concat(exchanges, queues, bindings)
	if len(entries) == 0 {
		entries = slices.Concat(policies, parameters)
	}
	namesVhost := func(o *object) bool { return o.has("vhost") }
	p.wholeBroker = len(vhosts) > 0 || slices.ContainsFunc(entries, namesVhost)

	if !p.wholeBroker && file.has("metadata") {
		readMetadata(file, p.vhost(""))
	}
	readEach(vhosts, p.readVhost)
	readEach(exchanges, p.readExchange)
	readEach(queues, p.readQueue)
	readEach(bindings, p.readBinding)
	readEach(policies, p.readPolicy)
	readEach(parameters, p.readParameter)
	for _, d := range p.all {
		remarkOnRepeats(d)
	}
	return p.all, nil
}

func readEach(entries []*object, read func(*object)) {
	for _, entry := range entries {
		read(entry)
	}
}

func describeJSONError(text []byte, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return errors.New("it is not a JSON object, so it is not RabbitMQ's definitions")
	}
	before := text[:min(syntax.Offset, int64(len(text)))]
	return fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(before, []byte("\n")), err)
}

type parser struct {
	// wholeBroker is true if each entry must name its vhost.
	wholeBroker bool
	all         []*broker.Definitions
	byName      map[string]*broker.Definitions
}

// vhost returns the definitions for a vhost, and adds them if this is its first mention.
func (p *parser) vhost(name string) *broker.Definitions {
	if p.byName[name] == nil {
		p.byName[name] = &broker.Definitions{Vhost: broker.Vhost{Name: name}, VhostMustExist: name != ""}
		p.all = append(p.all, p.byName[name])
	}
	return p.byName[name]
}

func (p *parser) vhostOf(entry *object) *broker.Definitions {
	if !p.wholeBroker {
		return p.vhost("")
	}
	return p.namedVhost(entry.nonEmptyText("vhost"))
}

// namedVhost returns definitions that are no part of the file if the name could not be read.
func (p *parser) namedVhost(name string) *broker.Definitions {
	if name == "" {
		return &broker.Definitions{}
	}
	return p.vhost(name)
}

func leaveOut(d *broker.Definitions, entry broker.Entry, reason string) {
	d.Remarks = append(d.Remarks, broker.Remark{Entry: entry, Vhost: d.Vhost.Name, Fate: broker.EntryLeftOut, Reason: reason})
}

func ignore(d *broker.Definitions, kind broker.Kind, name, format string, args ...any) {
	d.Remarks = append(d.Remarks, broker.Remark{
		Entry:  broker.Entry{Kind: kind, Name: name},
		Vhost:  d.Vhost.Name,
		Fate:   broker.EntryIgnored,
		Reason: fmt.Sprintf(format, args...),
	})
}

const reservedName = "RabbitMQ passes over any whose name starts with amq."

func isQuorumOrStream(queueType string) bool {
	return queueType == string(broker.Quorum) || queueType == string(broker.Stream)
}

func (p *parser) readVhost(entry *object) {
	d := p.namedVhost(entry.nonEmptyText("name"))
	d.VhostMustExist = false
	readMetadata(entry, d)
	misplaced := entry.textOrEmpty("default_queue_type")
	if d.Vhost.DefaultQueueType == "" && isQuorumOrStream(misplaced) {
		ignore(d, broker.KindVhost, d.Vhost.Name, "the default_queue_type of vhost '%s' is ignored, as RabbitMQ ignores it: "+
			"it belongs in the vhost's metadata", d.Vhost.Name)
	}
}

// readMetadata reads a vhost's settings. A description or tags beside the metadata win over those in it.
func readMetadata(entry *object, d *broker.Definitions) {
	metadata := entry.child("metadata")
	for _, from := range []*object{metadata, entry} {
		if from.has("description") {
			d.Description = new(from.text("description"))
		}
		if from.has("tags") {
			d.Tags = from.tags("tags")
		}
	}
	switch kind := broker.QueueType(metadata.text("default_queue_type")); kind {
	case broker.Classic, broker.Quorum, broker.Stream:
		d.Vhost.DefaultQueueType = kind
	case "", "undefined": // RabbitMQ 3 writes this for a vhost without a default.
	default:
		metadata.fail("default_queue_type must be classic, quorum or stream")
	}
}

func (p *parser) readExchange(entry *object) {
	d := p.vhostOf(entry)
	x := broker.Exchange{
		Name: entry.requiredText("name"),
		// Fanout stands in for a type that cannot be read, since no binding is wrong for it.
		Type:       cmp.Or(broker.ExchangeType(entry.nonEmptyText("type")), broker.Fanout),
		Durable:    entry.boolean("durable", true),
		AutoDelete: entry.boolean("auto_delete", false),
		Internal:   entry.boolean("internal", false),
		Arguments:  entry.table("arguments"),
	}
	if !x.BuiltIn() {
		d.Exchanges = append(d.Exchanges, x)
		return
	}
	// The broker's own exchanges are skipped silently. Any other amq. name deserves a remark.
	sameName := func(other broker.Exchange) bool { return other.Name == x.Name }
	if !slices.ContainsFunc(broker.BuiltInExchanges(), sameName) && !strings.HasPrefix(x.Name, "amq.rabbitmq.") {
		leaveOut(d, broker.Entry{Kind: broker.KindExchange, Name: x.Name}, reservedName)
	}
}

func (p *parser) readQueue(entry *object) {
	d := p.vhostOf(entry)
	q := broker.Queue{
		Name:       entry.nonEmptyText("name"),
		Durable:    entry.boolean("durable", true),
		AutoDelete: entry.boolean("auto_delete", false),
		Arguments:  entry.table("arguments"),
	}
	if q.Name == "" {
		return
	}
	if strings.HasPrefix(q.Name, "amq.gen-") {
		ignore(d, broker.KindQueue, q.Name, "queue '%s' is ignored, as RabbitMQ ignores any that it has named itself", q.Name)
		return
	}
	if strings.HasPrefix(q.Name, "amq.") {
		leaveOut(d, broker.Entry{Kind: broker.KindQueue, Name: q.Name}, reservedName)
		return
	}
	// RabbitMQ 3 exports this for a queue of the vhost's default type.
	if q.Arguments.Get("x-queue-type") == broker.String("undefined") {
		q.Arguments = q.Arguments.Without("x-queue-type")
	}
	misplaced := entry.textOrEmpty("type")
	if q.Arguments.Get("x-queue-type") == nil && isQuorumOrStream(misplaced) {
		ignore(d, broker.KindQueue, q.Name, "the type of queue '%s' is ignored, as RabbitMQ ignores it: "+
			"only the argument x-queue-type makes it %s", q.Name, misplaced)
	}
	d.Queues = append(d.Queues, q)
}

func (p *parser) readBinding(entry *object) {
	isSound := entry.mark()
	d := p.vhostOf(entry)
	b := broker.Binding{
		Source:      entry.requiredText("source"),
		Destination: entry.requiredText("destination"),
		To:          broker.Kind(entry.textOrEmpty("destination_type")),
		Key:         entry.text("routing_key"),
		Arguments:   entry.table("arguments"),
	}
	switch {
	case b.To != broker.KindQueue && b.To != broker.KindExchange:
		entry.fail("it needs a destination_type of queue or exchange")
	case !isSound():
	case b.Source != "":
		d.Bindings = append(d.Bindings, b)
	case b.To != broker.KindQueue || b.Key != b.Destination:
		// RabbitMQ accepts such a binding, but the default exchange routes by the queue's name alone.
		leaveOut(d, broker.Entry{Kind: broker.KindBinding, Binding: &b}, "the default exchange routes by a queue's name alone")
	}
}

func (p *parser) readPolicy(entry *object) {
	isSound := entry.mark()
	d := p.vhostOf(entry)
	policy := policyOf(entry.nonEmptyText("name"), entry, entry.table("definition"))
	if isSound() {
		d.Policies = append(d.Policies, policy)
	}
}

func policyOf(name string, entry *object, definition broker.Table) broker.Policy {
	return broker.Policy{
		Name:       name,
		Pattern:    entry.requiredText("pattern"),
		ApplyTo:    cmp.Or(entry.text("apply-to"), "all"),
		Priority:   entry.integer("priority"),
		Definition: definition,
	}
}
