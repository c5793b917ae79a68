package guard

import (
	"errors"
	"fmt"
	"strings"

	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
)

// Harm is one way in which an operation can go beyond its step's words. Each has its own flag of consent.
type Harm string

// The harms.
const (
	// Drops is messages being discarded, or dead-lettered.
	Drops Harm = "drops"
	// Diversion is messages going to another queue than they would have.
	Diversion Harm = "diversion"
	// Reordering is a queue's messages changing their order.
	Reordering Harm = "reordering"
	// Redelivery is messages spending one of the deliveries that their queue allows them.
	Redelivery Harm = "redelivery"
	// Deletion is a queue or an exchange being deleted as a side effect.
	Deletion Harm = "deletion"
	// Damage is messages losing a part of themselves, by a conversion between AMQP 1.0 and another protocol.
	Damage Harm = "damage"
)

var harmHelp = map[Harm]string{
	Drops:      "go ahead even where that drops messages",
	Diversion:  "go ahead even where that takes messages away from other queues",
	Reordering: "go ahead even where that changes the order of a queue",
	Redelivery: "go ahead even where that counts towards a queue's delivery limit",
	Deletion:   "go ahead even where that deletes another client's temporary queue or exchange",
	Damage:     "go ahead even where a message may lose what only one version of AMQP carries",
}

// Flag names the flag that consents to the harm, without its dashes.
func (h Harm) Flag() string { return "allow-" + string(h) }

// Help describes that flag.
func (h Harm) Help() string { return harmHelp[h] }

// Effect is what an operation would do.
type Effect struct {
	// Does is what the step's words ask for, with the figures. It completes "this would …".
	Does string
	// Private is true if it touches nothing but this shell's private queues, or only reads a stream.
	Private bool
	// Own is true if all that it risks is this run's own, so that it needs no consent.
	Own bool
	// Question is what the prompt asks first. It is empty unless others use the thing.
	Question string
	// Risks are what it does, or might do, beyond the step's words.
	Risks []Risk
}

// Risk is one harm of an operation.
type Risk struct {
	Harm Harm
	// Would completes "this would …", with the figures.
	Would string
	// Unseen says why the harm cannot be ruled out. It is empty for a harm that is seen.
	Unseen string
	// Instead is a safe way, as an imperative. It may be empty.
	Instead string
}

// Unseen returns the risk of a harm that a failure to look leaves open.
func Unseen(harm Harm, would string, why error) Risk {
	if errors.Is(why, target.ErrNeedsAPI) {
		return Risk{Harm: harm, Would: would, Unseen: "only the management API tells", Instead: "name the API with --api URL"}
	}
	return Risk{Harm: harm, Would: would, Unseen: why.Error()}
}

func (r Risk) clause() string {
	if r.Unseen != "" {
		return fmt.Sprintf("might %s (%s)", r.Would, r.Unseen)
	}
	return "would " + r.Would
}

// asking returns the effect with its own words as the question.
func (e Effect) asking() Effect {
	e.Question = strings.ToUpper(e.Does[:1]) + e.Does[1:] + "?"
	return e
}

// sentence completes "this would …" with the effect and some of its risks.
func (e Effect) sentence(risks []Risk) string {
	clauses := []string{e.Does}
	for _, r := range risks {
		clauses = append(clauses, r.clause())
	}
	return strings.Join(clauses, ", and ")
}

func (e Effect) report(step *Step, readOnly bool) event.Effect {
	report := event.Effect{Does: e.Does, Harms: []event.Harm{}, ReadOnly: readOnly}
	for _, r := range e.Risks {
		report.Harms = append(report.Harms, event.Harm{
			Kind: string(r.Harm), Text: r.clause(), Seen: r.Unseen == "", Flag: "--" + r.Harm.Flag(), Allowed: e.Own || step.consentsTo(r),
		})
	}
	return report
}
