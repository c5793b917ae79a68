// Package secret finds passwords and tokens, so that they are never shown or stored.
// It knows one by its name, by its place in a step or a URL, or by having met its value before.
package secret

import (
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Mask is what stands for a secret.
const Mask = "***"

var (
	// secretParts make a name secret wherever they stand in it, whatever separates its words.
	secretParts = []string{
		"password", "passwd", "passcode", "passphrase", "credential", "cookie", "authorization", "authorisation", "authentication",
		"apikey", "accesskey", "accountkey", "privatekey", "secretkey", "signingkey", "encryptionkey", "masterkey", "sharedkey",
		"subscriptionkey", "licensekey", "sshkey", "authkey",
	}
	// secretEndings do so at the end of a word, so that dbpass and apiTokenV2 are secret, but passenger and tokenizer are not.
	secretEndings = []string{"pass", "pwd", "secret", "secrets", "token", "tokens", "jwt", "auth", "bearer"}
	// ordinaryWords have such an ending by chance.
	ordinaryWords = []string{"bypass", "compass"}
	// aboutSecrets, as the last word, name something that goes with a secret, as in auth_mechanism and token-queue.
	aboutSecrets = []string{
		"file", "path", "dir", "env", "sock", "url", "host", "port", "type", "mechanism", "count", "ttl", "expiry", "expires",
		"queue", "exchange", "topic", "service", "user", "name",
	}
	// countedTokens, before "tokens", make that a number of a language model's words, as in max_tokens.
	countedTokens = []string{"max", "min", "num", "total", "input", "output", "prompt", "completion", "cached", "reasoning"}
)

// IsName reports whether the name of a header, a variable, a field or a URL's parameter suggests a secret.
// It is the one list of such names.
func IsName(name string) bool {
	if !mayHoldName(name) {
		return false
	}
	words := wordsOf(name)
	isFolder := name == "env.PWD" || name == "env.OLDPWD"
	if len(words) == 0 || isFolder || slices.Contains(aboutSecrets, words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		if word == "tokens" && i > 0 && slices.Contains(countedTokens, words[i-1]) {
			continue
		}
		ends := func(ending string) bool { return strings.HasSuffix(word, ending) }
		if slices.ContainsFunc(secretEndings, ends) && !slices.Contains(ordinaryWords, word) {
			return true
		}
	}
	joined := strings.Join(words, "")
	return slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(joined, part) })
}

// mayHoldName is false only of text that has no secret's name in it. It is quick, since it runs for each header of each message.
func mayHoldName(text string) bool {
	letters := make([]byte, 0, 128)
	for i := range len(text) {
		if small := text[i] | ' '; small >= 'a' && small <= 'z' {
			letters = append(letters, small)
		}
	}
	index := byFirstLetters()
	for at := range len(letters) - 1 {
		for _, word := range index[letters[at]-'a'][letters[at+1]-'a'] {
			if rest := letters[at:]; len(rest) >= len(word) && string(rest[:len(word)]) == word {
				return true
			}
		}
	}
	return false
}

// byFirstLetters holds the secret words under their first two letters.
var byFirstLetters = sync.OnceValue(func() *[26][26][]string {
	var index [26][26][]string
	for _, word := range slices.Concat(secretParts, secretEndings) {
		first, second := word[0]-'a', word[1]-'a'
		index[first][second] = append(index[first][second], word)
	}
	return &index
})

// wordsOf splits a name, in lower case, at whatever is not a letter, and where a capital follows a small letter.
func wordsOf(name string) []string {
	words := make([]string, 0, 4)
	start, afterSmall := 0, false
	endAt := func(end int) {
		if end > start {
			words = append(words, strings.ToLower(name[start:end]))
		}
	}
	for at, r := range name {
		switch {
		case r < unicode.MaxASCII && !unicode.IsLetter(r):
			endAt(at)
			start = at + 1
		case afterSmall && unicode.IsUpper(r):
			endAt(at)
			start = at
		}
		afterSmall = unicode.IsLower(r)
	}
	endAt(len(name))
	return words
}
