// Added to bull-board's page, which would go on showing old numbers in silence when its requests fail.

/* global document, location, XMLHttpRequest */

const warning = Object.assign(document.createElement('p'), {
  className: 'out-of-reach',
  role: 'alert',
  textContent: 'This page is out of date: the API or its Redis is out of reach.',
});

function noteReply({ target: { status } }) {
  // The server sends a page with no session to the sign-in, which leads back here.
  if (status === 401) location.reload();
  else if (status === 0 || status >= 500) document.body.append(warning);
  else warning.remove();
}

const { send } = XMLHttpRequest.prototype;
XMLHttpRequest.prototype.send = function (body) {
  for (const type of ['load', 'error']) this.addEventListener(type, noteReply);
  send.call(this, body);
};
