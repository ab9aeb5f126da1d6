/* How a browser holds a token: half of the secret in a cookie, which no script can read, and half as a proof,
 * which the console keeps and sends in a header. Cookies ignore ports, so jobs' pages and other servers on
 * this host may be sent ours; without the proof it is worth nothing. */
#pragma once

#include "net/http_server.h"
#include "server/accounts/tokens.h"

#define PROOF_HEADER "Stoker-Proof"

/* Sets the answer's cookie, and returns the proof, which is a part of `secret`. */
const char *browser_give_token(HttpRequest *request, const Token *token, const char *secret);
void browser_take_token_back(HttpRequest *request);
/* NULL unless the proof and one of the request's cookies make a token. */
Token *browser_find_token(const Tokens *tokens, const HttpRequest *request, const char *proof);
