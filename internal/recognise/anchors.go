package recognise

import (
	"bytes"
	"encoding/binary"
	"sync"
)

// anchorWords are in every message that is worth parsing, and in few others.
// None has a space, at which a message might be wrapped.
var anchorWords = []string{
	"credential", "authorized", "accessdenied", "amazonaws", ".api.aws", "169.254.1", "fd00:ec2", "audience", "openidconnect", "thumbprint",
	"identity", "idpcommunication", "idprejected", "expired", "validations", "activated", "regiondisabled",
	"maxsessionduration", "aclsizeperrole", "associat", "packedpolicy", "allotted", "provided", "loopback", "metadata", "rolearn",
	"invalidaccesskeyid", "invalidclienttokenid", "durationseconds",
	"securitytoken", "profile", "aws_region", "noregion", "missingregion", "awsaccesskeyid", "regions", "threshold", "exceeded",
	"throttling", "slowdown", "forbidden", "amazons3", "s3exception", "permissiondenied", "cross-account", "assumerole", "unrecognizedclient",
	"fetched_role_arn", "noauthwithaws", "ec2rolerequest", "ec2imds", "regionendpoint", "authorizationerror",
	"signature", "requesttimetooskewed", "access_denied", "aws_access_key_id", "security_exception", "missingauthentication",
}

// cramped are the errors that have no one rare word of the length that an anchor needs.
var cramped = []string{
	"class path", "token cannot", "load region", "access denied", "claim: aud", "arn is invalid", "request is invalid", "a region", "missing region",
	"invalid address", "imds role",
	"region is missing", "aws region", "many requests", "invalid host", "unsupported hostname", "allowed ip", "size of session", "statuscode: 403",
	"sts assume role", "no permissions for", "http 403", "error 403",
}

const (
	gram = 4
	// An anchor of gram+stride-1 bytes has a whole gram at one of any stride places in a row.
	stride    = 4
	tableBits = 15
)

// sieve looks at every fourth place of a text, which is what makes a large log quick.
type sieve struct {
	slots      [1 << tableBits]uint16
	candidates [][]candidate
}

type candidate struct {
	word   []byte
	offset int
}

var anchors = sync.OnceValue(func() *sieve {
	s := &sieve{candidates: make([][]candidate, 1)}
	for _, words := range [][]string{anchorWords, cramped} {
		for _, word := range words {
			for offset := range stride {
				slot := &s.slots[hash([]byte(word[offset:]))]
				if *slot == 0 {
					*slot = uint16(len(s.candidates)) //nolint:gosec // There are a few hundred.
					s.candidates = append(s.candidates, nil)
				}
				s.candidates[*slot] = append(s.candidates[*slot], candidate{[]byte(word), offset})
			}
		}
	}
	return s
})

// hash ignores letter case.
func hash(text []byte) uint32 {
	return (binary.LittleEndian.Uint32(text) | 0x20202020) * 2654435761 >> (32 - tableBits)
}

func (s *sieve) in(text []byte) bool {
	for i := 0; i+gram <= len(text); i += stride {
		slot := s.slots[hash(text[i:i+gram])]
		if slot == 0 {
			continue
		}
		for _, c := range s.candidates[slot] {
			start := i - c.offset
			if start >= 0 && start+len(c.word) <= len(text) && bytes.EqualFold(text[start:start+len(c.word)], c.word) {
				return true
			}
		}
	}
	return false
}
