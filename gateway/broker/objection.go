package broker

import "fmt"

// Objection is a part of a declaration that a release refuses.
type Objection struct {
	// Code is the reply code that it is refused with.
	Code        Code
	Reason, Fix string
}

// Objections43 returns what RabbitMQ 4.3 refuses of the declaration, though 4.2 takes it.
func (q Queue) Objections43() (all []Objection) {
	if !q.Durable && !q.Exclusive {
		all = append(all, Objection{
			InternalError, deprecated("transient_nonexcl_queues"), "make it durable, with x-expires if it should go away, or exclusive",
		})
	}
	return append(all, objectionsToSettings(q.Arguments, "x-", InternalError)...)
}

// Objections43 returns what RabbitMQ 4.3 refuses of the policy, though 4.2 takes it.
func (p Policy) Objections43() []Objection {
	return objectionsToSettings(p.Definition, "", PreconditionFailed)
}

func objectionsToSettings(settings Table, prefix string, locatorCode Code) (all []Objection) {
	if name := prefix + "queue-master-locator"; settings.Get(name) != nil {
		fix := fmt.Sprintf("replace %s with %squeue-leader-locator", name, prefix)
		all = append(all, Objection{locatorCode, deprecated("queue_master_locator"), fix})
	}
	if version, _ := settings.Int(prefix + "queue-version"); version == 1 {
		fix := fmt.Sprintf("remove %squeue-version", prefix)
		all = append(all, Objection{PreconditionFailed, "classic queues of version 1 have been removed", fix})
	}
	return all
}

func deprecated(feature string) string {
	return "Feature `" + feature + "` is deprecated, and its use is not permitted"
}
