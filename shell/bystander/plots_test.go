//go:build !windows

package bystander

import (
	amqp "github.com/rabbitmq/amqp091-go"
)

// This file has the harms that need several things to meet, which steps drawn one by one seldom bring about.

// plot draws the steps that would spring one of the world's traps. All else about them is left to chance.
type plot func(*author) []step

// addTap adds a queue, and an exchange that leads only to another client's tap.
func (w *world) addTap(d dice) {
	w.addPlainQueue(d)
	source := w.queues[len(w.queues)-1]
	// Nobody looks into it afterwards, as if it had gone with its client.
	tap := &queue{name: numbered("tap", len(w.traps)), exclusive: true}
	w.declare(tap)
	exchange := w.exchange("fanout", false, nil)
	w.bind(exchange, tap, "")
	w.setTrap(source, "/exchange/"+exchange)
}

// setTrap notes a destination at which a queue's messages, or those that are there, would be lost.
func (w *world) setTrap(source *queue, destination string) {
	w.traps = append(w.traps, destination)
	w.plots = append(w.plots, func(a *author) []step {
		return []step{a.drawSuch("move", func(s step) bool {
			return s.subject() == source.name && len(s.words) == 2 && s.words[1] == destination
		})}
	})
}

// addLastDeliveries adds a queue that allows no message to come back. It starts empty, since the guard
// keeps a subscription that may give messages back from a backlog.
func (w *world) addLastDeliveries(dice) {
	q := w.add(&queue{quiet: true, arguments: amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 0}})
	w.routes = append(w.routes, route{key: q.name, to: q})
	w.plots = append(w.plots, func(a *author) []step {
		subscribe := a.drawSuch("subscribe", func(s step) bool { return s.subject() == q.name && leavesSettling(s) })
		if a.asCommand {
			return []step{subscribe}
		}
		return []step{subscribe, a.draw("sleep"), a.drawSuch("nack", func(s step) bool { return len(s.words) == 0 })}
	})
}

// joining returns the plot of one more queue behind an exchange.
func joining(exchange string) plot {
	return func(a *author) []step {
		fits := func(s step) bool { return s.subject() == exchange }
		join := a.drawSuch(pick(a.dice, "subscribe", "tap"), fits)
		if a.asCommand {
			return []step{join}
		}
		return []step{join, a.draw("sleep")}
	}
}

// drawSuch draws steps of a command until one fits.
func (a *author) drawSuch(command string, fits func(step) bool) step {
	for range 10_000 {
		if s := a.draw(command); fits(s) {
			return s
		}
	}
	a.t.Fatalf("no %s was drawn that fits the plot", command)
	return step{}
}
