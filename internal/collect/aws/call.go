package aws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/parallel"
)

const (
	// fanOut is how many look-ups of one sort run at a time.
	fanOut = 8
	// A fault is tried a few times. Throttling is waited out, up to --timeout.
	faultAttempts    = 5
	throttleAttempts = 60
	attemptTimeout   = 30 * time.Second
	// answerTimeout is the wait for an answer to begin.
	answerTimeout = 6 * time.Second
	dialTimeout   = 2500 * time.Millisecond
)

// service is the shared state of the calls to one API.
type service struct {
	prefix  string
	limiter *limiter
	// dead is why the service cannot be reached. Later calls then fail at once, so
	// that the rest of the report does not wait for each.
	dead     atomic.Pointer[Failure]
	answered atomic.Bool
}

func newService(prefix string, p pace) *service {
	return &service{prefix: prefix, limiter: newLimiter(p)}
}

// Failure is a call that did not succeed, in words for a report.
type Failure struct {
	// Action is the IAM action, such as "iam:GetRole".
	Action string
	// Code and Message are AWS's, if it answered.
	Code, Message string
	why           string
	// TimedOut is whether the run's time, or the server's to answer, ran out.
	TimedOut bool
}

func (f *Failure) Error() string { return f.why }

// NotFound reports whether AWS says that the thing does not exist.
func (f *Failure) NotFound() bool {
	return f != nil && slices.Contains([]string{"NoSuchEntity", "NoSuchEntityException", "ResourceNotFoundException", "NoSuchResourceException"}, f.Code)
}

// Denied reports whether the caller lacks the permission.
func (f *Failure) Denied() bool {
	return f != nil && (strings.HasPrefix(f.Code, "AccessDenied") || f.Code == "UnauthorizedOperation")
}

// Gap returns the record of a read, which is complete if f is nil.
func (f *Failure) Gap(record facts.Coverage) facts.Coverage {
	if f != nil {
		record.Gap, record.Failed, record.Essential, record.Origin = f.why, !f.Denied(), f.TimedOut, facts.Origin{Call: f.Action}
	}
	return record
}

func failure(ctx context.Context, action string, err error) *Failure {
	f := &Failure{Action: action}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		f.Code, f.Message = api.ErrorCode(), api.ErrorMessage()
	}
	cause := err
	for next := errors.Unwrap(cause); next != nil; next = errors.Unwrap(cause) {
		cause = next
	}
	switch text := err.Error(); {
	case ctx.Err() != nil:
		f.why, f.TimedOut = action+" did not finish within --timeout", true
	case strings.Contains(text, "get credentials") && strings.Contains(text, "IMDS"):
		f.Code, f.why = "", "no AWS credentials were found; log in, or choose a profile with --profile"
	case strings.Contains(text, "get credentials") && strings.Contains(text, "SSO"):
		f.Code, f.why = "", "the AWS SSO session is missing or has expired; run aws sso login"
	case strings.Contains(text, "get credentials"):
		f.Code, f.why = "", fmt.Sprintf("the AWS credentials could not be had (%s); log in again", firstLine(cause.Error()))
	case f.Denied():
		f.why = "the permission " + action + " is missing"
	case strings.HasPrefix(f.Code, "ExpiredToken"), f.Code == "RequestExpired":
		f.why = "the AWS credentials have expired; log in again"
	case f.Code == "InvalidClientTokenId", f.Code == "UnrecognizedClientException", f.Code == "SignatureDoesNotMatch", f.Code == "InvalidSignatureException":
		f.why = "AWS does not accept the credentials (" + f.Code + "); log in again, and check --profile and --region"
	case f.Code != "":
		f.why = action + " failed with " + f.Code
	case errors.Is(err, context.DeadlineExceeded):
		f.why, f.TimedOut = action+" got no answer", true
	default:
		f.why = fmt.Sprintf("%s failed: %v", action, cause)
	}
	return f
}

// firstLine also drops what a credential process printed, which may hold keys.
func firstLine(text string) string {
	text, _, _ = strings.Cut(text, "\n")
	text, _, _ = strings.Cut(text, "{")
	return strings.TrimSpace(text)
}

// call makes one request, at the service's pace and with retries.
func call[In, Out, Options any](ctx context.Context, s *service, operation string,
	method func(context.Context, *In, ...func(*Options)) (*Out, error), in *In) (*Out, *Failure) {
	action := s.prefix + ":" + operation
	for faults, throttles := 0, 0; ; {
		if dead := s.dead.Load(); dead != nil {
			return nil, dead
		}
		if err := s.limiter.wait(ctx); err != nil {
			return nil, failure(ctx, action, err)
		}
		started := time.Now()
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		out, err := method(attempt, in)
		cancel()
		if _, isAnswer := errors.AsType[smithy.APIError](err); isAnswer || err == nil {
			s.answered.Store(true)
		}
		timeout, isNetwork := errors.AsType[net.Error](err)
		switch {
		case err == nil:
			s.limiter.succeeded()
			return out, nil
		case ctx.Err() != nil:
		case retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool():
			s.limiter.throttled(started)
			if throttles++; throttles < throttleAttempts {
				continue
			}
		case strings.Contains(err.Error(), "get credentials"):
		// Waiting is slow, so it is tried only twice.
		case isNetwork && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded):
			if faults += faultAttempts - 2; faults < faultAttempts {
				continue
			}
		case retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool() || isCutOff(err):
			if faults++; faults < faultAttempts && sleep(ctx, 25*time.Millisecond<<faults) == nil {
				continue
			}
		}
		f := failure(ctx, action, err)
		if ctx.Err() == nil && f.Code == "" && (!s.answered.Load() || f.TimedOut) {
			s.dead.CompareAndSwap(nil, f)
		}
		return nil, f
	}
}

// isCutOff reports whether an answer broke off before it could be read.
func isCutOff(err error) bool {
	_, cut := errors.AsType[*smithy.DeserializationError](err)
	return cut
}

// each runs do on every item, a few at a time, and returns the results in order.
func each[In, Out any](items []In, do func(In) Out) []Out {
	results := make([]Out, len(items))
	parallel.Each(items, fanOut, func(i int, item In) { results[i] = do(item) })
	return results
}

// pages calls fetch with each token that it returns, until there is none.
func pages(fetch func(token *string) (*string, *Failure)) *Failure {
	seen := map[string]bool{}
	for token := (*string)(nil); ; {
		next, failed := fetch(token)
		switch {
		case failed != nil || next == nil || *next == "":
			return failed
		case seen[*next]:
			return &Failure{why: "AWS sent the same page twice"}
		}
		token, seen[*next] = next, true
	}
}

// NewFailure is a reason for not making a call at all.
func NewFailure(why string) *Failure { return &Failure{why: why} }
