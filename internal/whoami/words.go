package whoami

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"

	"github.com/irsactl/irsactl/internal/secret"
)

const (
	longestQuote = 400
	// shortestSecret keeps a placeholder from masking ordinary words.
	shortestSecret = 8
)

// cause words an error by what is innermost, since the layers around that repeat URLs.
func (a *attempt) cause(err error) string {
	if api, is := errors.AsType[smithy.APIError](err); is {
		return a.clean(strings.Trim(api.ErrorCode()+": "+api.ErrorMessage(), ": "))
	}
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), isNetwork && timeout.Timeout():
		return "no answer in time"
	// Its error repeats what it printed.
	case errors.As(err, new(*processcreds.ProviderError)):
		return "its credential process failed, or printed something else"
	case errors.As(err, new(*smithy.DeserializationError)):
		return "the answer cannot be read"
	}
	for next := errors.Unwrap(err); next != nil; next = errors.Unwrap(err) {
		err = next
	}
	return a.clean(err.Error())
}

// clean drops what may hold credentials: those that are known, those that look it, a document, and all but the first line.
func (a *attempt) clean(text string) string {
	for _, known := range a.secrets {
		if len(known) >= shortestSecret {
			text = strings.ReplaceAll(text, known, secret.Mask)
		}
	}
	text, _, _ = strings.Cut(text, "\n")
	text, _, _ = strings.Cut(text, `{"`)
	text = secret.Redact(text)
	return strings.ToValidUTF8(text[:min(len(text), longestQuote)], "")
}
